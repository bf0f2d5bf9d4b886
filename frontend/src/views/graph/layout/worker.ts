import type { Scene } from "../../../results.gen";
import { node, sceneOf } from "../plainScene";
import { arrange } from "./arrange";

onmessage = ({ data }: MessageEvent<Scene>) => postMessage(arrange(data));

// Code is compiled when it first runs. That can be done while the server reads the model.
const ids = [..."abcdefghijkl"];
const edges = ids.flatMap((id, at) => ids.slice(at + 1, at + 3).map((next) => `${id} ${next}`));
arrange(
  sceneOf(
    ids.map((id) => node(id)),
    ...edges,
  ),
);
