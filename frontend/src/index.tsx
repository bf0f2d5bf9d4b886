import { App } from "./App";
import { connectToHost } from "./host/tensorboard";
import { start } from "./start";

/** TensorBoard calls this in an empty page. */
export function render() {
  document.title = "Models";
  connectToHost();
  start(<App />);
}
