/** Just enough of the JVM specification's chapter 4 to list the methods of a class. */

const STATIC = 0x0008;
const UTF8 = 1;
const WIDE = [5, 6];

/** The bytes that follow the tag, for the constants where they are not four. */
const CONSTANT_SIZES: Record<number, number> = { 5: 8, 6: 8, 7: 2, 8: 2, 15: 3, 16: 2, 19: 2, 20: 2 };

interface Member {
  flags: number;
  /** Never joined: thousands of members can share one long text. */
  name: string | undefined;
  type: string | undefined;
}

function methodsOf(code: Buffer): Member[] {
  let offset = 8;
  /** Gives the offset of what it skips. */
  const skip = (length: number): number => (offset += length) - length;
  const u2 = (): number => code.readUInt16BE(skip(2));

  const texts = new Map<number, string>();
  for (let index = 1, end = u2(); index < end; index++) {
    const tag = code.readUInt8(skip(1));
    if (tag === UTF8) texts.set(index, code.toString('latin1', skip(u2()), offset));
    else skip(CONSTANT_SIZES[tag] ?? 4);
    if (WIDE.includes(tag)) index++;
  }
  const members = (): Member[] =>
    Array.from({ length: u2() }, () => {
      const member = { flags: u2(), name: texts.get(u2()), type: texts.get(u2()) };
      for (let attributes = u2(); attributes > 0; attributes--) skip(code.readUInt32BE(skip(6) + 2));
      return member;
    });

  skip(6); // Flags, class and superclass.
  skip(2 * u2()); // Interfaces.
  members(); // Fields.
  return members();
}

/** Whether the class declares a `main(String[])` that is not static. One that cannot be read is left to Flink. */
export function hasInstanceMain(code: Buffer): boolean {
  try {
    return methodsOf(code).some(
      ({ flags, name, type }) => name === 'main' && type?.startsWith('([Ljava/lang/String;)') && (flags & STATIC) === 0,
    );
  } catch {
    return false;
  }
}
