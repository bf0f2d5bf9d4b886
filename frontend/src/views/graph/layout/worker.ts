import type { Scene } from "../../../results.gen";
import { arrange } from "./arrange";

onmessage = ({ data }: MessageEvent<Scene>) => postMessage(arrange(data));
