// The server words its advice for the command line. This is what each flag is in the tab.
import { report } from "../host/report";

/** The switches of the Convert view, by their key in the address and in the route. */
export const CONVERT_SWITCHES: Record<string, string> = {
  elide_weights: "Leave out the weights",
  strip_default_attrs: "Strip default attributes",
  clear_devices: "Clear devices",
  refresh_op_list: "Refresh the op list",
  drop_unknown_fields: "Drop unknown fields",
};

export const FREEZE_SWITCHES: Record<string, string> = {
  optimize: "Optimize",
  pass_state: "Pass the state",
};

export interface Control {
  label: string;
  /** Its key, if it is a switch of the Convert view. */
  converts?: string;
}

export interface Command {
  /** By default, that of the job at hand. */
  name?: string;
  rest: string;
}

export type Piece = string | { code: string } | { control: Control } | { command: Command };

const CONTROLS: Record<string, Control> = {
  ...Object.fromEntries(
    Object.entries({ ...CONVERT_SWITCHES, ...FREEZE_SWITCHES }).map(([key, label]) => [
      `--${key.replaceAll("_", "-")}`,
      { label, converts: key },
    ]),
  ),
  "--for": { label: "Repair for" },
  "--to": { label: "Form" },
  "--tags": { label: "Tags" },
  "--signature": { label: "Signature" },
  "--input-shape": { label: "Input shapes" },
  "--fetch": { label: "Also fetch" },
  "--confirm": { label: "Confirm" },
  "--first-nan": { label: "Find the first NaN" },
};

/** Flags that the tab has no control for. */
const COMMANDS: Record<string, Command> = {
  "--trust": { rest: "--trust" },
  "--import": { rest: "--import MODULE" },
  "--timeout": { rest: "--timeout SECONDS" },
  "--inputs": { name: "freeze", rest: "--inputs A,B" },
  "--outputs": { name: "freeze", rest: "--outputs A,B" },
  "--checkpoint": { name: "freeze", rest: "--checkpoint PREFIX" },
  "--bind": { name: "freeze", rest: "--bind NAME=VALUE" },
  "--no-verify": { name: "freeze", rest: "--no-verify" },
  "--sample": { name: "freeze", rest: "--sample FILE" },
  "--rename-signature": { name: "convert", rest: "OUT --rename-signature OLD=NEW" },
  "--rename-input": { name: "convert", rest: "OUT --rename-input OLD=NEW" },
};

const REWORDINGS: [RegExp, string][] = [
  [/\bPass (?=--[a-z-]+(?!\w))/g, "Use "],
  [/\bpass (?=--[a-z-]+(?!\w))/g, "use "],
  [/Name the output \.pbtxt\./, "Choose text in --to."],
  [/(?<!`)tb-modelview convert IN OUT --to \w+$/, "`$&`"],
];

// Only plain words may follow, since a name in a message can hold backticks too.
const PART_OF_A_COMMAND =
  /^(?:tb-modelview )?(convert|check|audit|request|cost)(?: IN)?( OUT(?:\/1)?)?((?: --[a-z-]+(?: [\w:.]+)?)*)$/;
// A quoted name, code, or a flag.
const TOKEN = /("[^"]*"|`[^`]*`|(?<!\S)--[a-z][\w-]*)/;

function codePiece(code: string): Piece {
  const [, name, out, flags] = code.match(PART_OF_A_COMMAND) ?? [];
  if (!name) return { code };
  const target = out ?? (name === "convert" ? " OUT" : "");
  return { command: { name, rest: (target + flags).trim() } };
}

function piece(token: string): Piece {
  if (token.startsWith("`")) return codePiece(token.slice(1, -1));
  if (report) return token; // which has no controls
  const [control, command] = [CONTROLS[token], COMMANDS[token]];
  return control ? { control } : command ? { command } : token;
}

/** A message in pieces, with each flag as its control or as a whole command. */
export function piecesOf(message: string): Piece[] {
  const reworded = REWORDINGS.reduce((text, [from, to]) => text.replace(from, to), message);
  return reworded.split(TOKEN).map((part, index) => (index % 2 ? piece(part) : part));
}
