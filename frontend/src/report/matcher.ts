import { Failure } from "../host/server";

/** As the server searches, but a regular expression is in JavaScript's syntax. */
export function matcher(search: string): (text: string) => boolean {
  const wanted = search.trim();
  if (wanted.length < 3 || !wanted.startsWith("/") || !wanted.endsWith("/"))
    return (text) => text.toLowerCase().includes(wanted.toLowerCase());
  try {
    const pattern = new RegExp(wanted.slice(1, -1), "im");
    return (text) => pattern.test(text);
  } catch (error) {
    throw new Failure((error as Error).message, 400);
  }
}
