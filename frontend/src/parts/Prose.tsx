import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { currentRoute, toView } from "../host/route";
import type { Params } from "../host/server";
import { useAnswer } from "../host/useAnswer";
import { type Command, type Control, type Piece, piecesOf } from "./flags";
import { Link } from "./links";

/** What the messages below it are about: a model, and perhaps a job on it. */
export const Topic = createContext<{ params?: Params; task?: string }>({});

function ControlName({ label, converts }: Control) {
  const isElsewhere = useContext(Topic).params && currentRoute().view !== "export";
  if (converts && isElsewhere)
    return <Link to={toView("export", { [converts]: "1" })}>“{label}”</Link>;
  return <>“{label}”</>;
}

function WholeCommand(command: Command) {
  const { params, task = "run" } = useContext(Topic);
  const name = command.name ?? task;
  const { data } = useAnswer<{ command: string }>("command", params ? { ...params, name } : null);
  const start = data?.command ?? `tb-modelview ${name} MODEL`;
  return <code class="command">{`${start} ${command.rest}`.trim()}</code>;
}

function shown(piece: Piece) {
  if (typeof piece === "string") return piece;
  if ("control" in piece) return <ControlName {...piece.control} />;
  if ("command" in piece) return <WholeCommand {...piece.command} />;
  return <code>{piece.code}</code>;
}

// A line of a text file, and under it a caret at the fault.
const EXCERPT = /\n {2}(.*)\n {2}([ \t]*\^)$/;

/** A message from the server, worded for the tab. Its other line breaks come from names. */
export function Prose({ text }: { text: string | null }) {
  const [message = "", line, caret] = (text ?? "").split(EXCERPT);
  return (
    <>
      {piecesOf(message).map(shown)}
      {caret && <code class="excerpt">{`${line}\n${caret}`}</code>}
    </>
  );
}
