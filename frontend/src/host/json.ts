// JSON.parse alone rounds whole numbers beyond 2**53, such as hashed ids.

/** Counts as the nearest double in arithmetic, and is written with its own digits. */
class LongInteger extends Number {
  constructor(private readonly digits: string) {
    super(digits);
  }

  override toString() {
    return this.digits;
  }

  override toLocaleString(locale?: string) {
    return BigInt(this.digits).toLocaleString(locale);
  }
}

const LONG_INTEGER = /[[ :,]-?\d{16,}[,\]}]/;

function keepDigits(_key: string, value: unknown, context?: { source?: string }) {
  if (!Number.isInteger(value) || Number.isSafeInteger(value)) return value;
  // A browser that does not tell the source gets a number that does not look exact.
  if (!context?.source) return Object.assign(Object(value), { toString: () => `≈${value}` });
  return /^-?\d+$/.test(context.source) ? new LongInteger(context.source) : value;
}

/** A reviver is slow, so it is used only where there is something to keep. */
export const parseExactly = (text: string) =>
  JSON.parse(text, LONG_INTEGER.test(text) ? keepDigits : undefined);
