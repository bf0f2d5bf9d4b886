import type { ComponentChildren } from "preact";
import { report } from "../host/report";

/** What needs a server, and so is not in a report. */
export const Live = ({ children }: { children: ComponentChildren }) =>
  report ? null : <>{children}</>;
