import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { readJar } from '../../../src/flink/jar.ts';
import { MiB } from '../../../src/runtime/bytes.ts';
import { classWithMain, deflated, MANIFEST, zip } from './jars.ts';

const MAIN = 'Main-Class: a.Main\r\n';
const READER = `
  import { readJar } from '${new URL('../../../src/flink/jar.ts', import.meta.url)}';
  console.log(await readJar(process.argv[1], 'a.jar', {}).then((jar) => jar.entryClass, (error) => error.message));`;

describe('reading a jar', () => {
  let folder;
  beforeEach(async () => (folder = await mkdtemp(join(tmpdir(), 'jar-test-'))));
  afterEach(() => rm(folder, { recursive: true }));

  async function written(files) {
    await writeFile(join(folder, 'a.jar'), zip(files));
    return join(folder, 'a.jar');
  }
  const read = async (files) => readJar(await written(files), 'a.jar', {});
  const refuses = (files, message) => assert.rejects(read(files), { reason: 'InvalidJar', message });

  /** The entry class or the refusal, from a process that dies if it needs more than a little memory. */
  async function readInSmallHeap(files) {
    const options = ['--import=tsx', '--max-old-space-size=48', '--input-type=module', '--eval', READER];
    return (await promisify(execFile)(process.execPath, [...options, await written(files)])).stdout;
  }

  for (const [what, manifest, expected] of [
    ['millions of lines', () => 'a\n'.repeat(8_000_000), /main section .* larger than 1 MiB/],
    ['one line that is continued millions of times', () => `A: ${'a\r\n '.repeat(4_000_000)}`, /larger than 1 MiB/],
    ['one line of colons', () => ':'.repeat(16_000_000), /larger than 1 MiB/],
    ['as many lines as its main section may have', () => `${'a\n'.repeat(520_000)}${MAIN}`, /^a\.Main/],
    ['millions of sections', () => `${MAIN}${'\r'.repeat(16_000_000)}`, /^a\.Main/],
  ] as const) {
    it(`takes little memory for a manifest of ${what}`, async () => {
      assert.match(await readInSmallHeap({ [MANIFEST]: manifest() }), expected);
    });
  }

  for (const [what, shape] of Object.entries({
    'whose methods all have the longest name': { others: 65_534, text: 'm'.repeat(65_535) },
    'with millions of attributes': { others: 42, attributes: 65_535 },
  })) {
    it(`takes little memory for a class ${what}`, async () => {
      const files = { [MANIFEST]: MAIN, 'a/Main.class': classWithMain(1, shape) };
      assert.match(await readInSmallHeap(files), /main\(\) of a\.Main is not static/);
    });
  }

  it('finds the entry class of a large signed bundle', async () => {
    const packages = Array.from({ length: 5000 }, (_, n) => `org.example.p${n};version="1.0"`).join(',');
    const exported = `Export-Package: ${packages}`.replace(/.{70}/g, '$&\r\n ');
    const sha256 = createHash('sha256').digest('base64');
    const sections = Array.from({ length: 100_000 }, (_, n) => `Name: a/C${n}.class\r\nSHA-256-Digest: ${sha256}\r\n`);
    const manifest = [`${exported}\r\n${MAIN}`, ...sections].join('\r\n');
    assert.deepEqual(await read({ [MANIFEST]: manifest, 'a/Main.class': classWithMain(9) }), { entryClass: 'a.Main' });
  });

  it('finds the entry class behind a hundred thousand other files', async () => {
    const files = { a: { ...deflated(''), times: 100_000 }, [MANIFEST]: MAIN, 'a/Main.class': classWithMain(1) };
    await assert.rejects(read(files), { reason: 'MainNotStatic' });
  });

  it('refuses a jar with any one byte damaged, or reads it', async () => {
    const whole = zip({ [MANIFEST]: MAIN });
    const outcomes = new Set();
    for (const [index, byte] of whole.entries()) {
      await writeFile(join(folder, 'a.jar'), whole.with(index, byte ^ 0xff));
      outcomes.add(
        await readJar(join(folder, 'a.jar'), 'a.jar').then(
          () => 'read',
          ({ reason }) => reason,
        ),
      );
    }
    assert.deepEqual(outcomes, new Set(['read', 'InvalidJar']));
  });

  it('refuses a name that is too long for a class', () =>
    refuses({ [MANIFEST]: `Main-Class: ${'a'.repeat(1025)}\n` }, /^The entry class .* longer than 1024 characters\.$/));

  it('refuses millions of entries', () =>
    refuses({ [MANIFEST]: MAIN, a: { ...deflated(''), times: 1_000_001 } }, /more than 1000000 files/));

  it('refuses a list of files that is made long by their names', () =>
    refuses({ ['a'.repeat(65_535)]: { ...deflated(''), times: 2100 } }, /list of files .* too long/));

  it('refuses a list of files that is made long by empty extra fields', () =>
    refuses({ a: { ...deflated(''), extra: Buffer.alloc(65_532), times: 300 } }, /list of files .* too long/));

  it('refuses a small entry that is packed into a great many empty blocks', async () => {
    const { packed, size } = deflated(MAIN);
    const blocks = Buffer.alloc(20 * MiB, Buffer.of(0, 0, 0, 0xff, 0xff));
    await refuses({ [MANIFEST]: { packed: Buffer.concat([blocks, packed]), size } }, /larger than 16 MiB/);
  });

  it('refuses an entry that is larger than it says', () =>
    refuses({ [MANIFEST]: MAIN, 'a/Main.class': { ...deflated(Buffer.alloc(MiB)), size: 9 } }, /is not a jar/));
});
