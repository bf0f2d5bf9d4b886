import type { Scene } from "../../results.gen";
import { arrange } from "./layout";

onmessage = ({ data }: MessageEvent<Scene>) => postMessage(arrange(data));
