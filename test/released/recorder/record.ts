/** Run by ../pin.ts, inside a copy of the release. */
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { MINUTE } from '../../../src/runtime/clock.ts';
import { scenario } from '../../sim/stage.ts';
import { capture } from './capture.ts';
import { digestsOf } from './digests.ts';
import { keyringAfterRotation } from './keyring.ts';
import { carryOn } from './outcome.ts';
import { SPECS } from './specs.ts';
import { SETTLED, UNDER_WAY } from './stages.ts';

/** Long enough for the requests of a stopped operator to arrive. */
const LAST_REQUESTS_MS = 15;

/** One line for each member of a list. */
function write(name, golden) {
  const list = (items) => `[\n${items.map((item) => `  ${JSON.stringify(item)}`).join(',\n')}\n]`;
  const fields = Object.entries(golden)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `"${key}": ${Array.isArray(value) ? list(value) : JSON.stringify(value)}`);
  writeFileSync(`golden/${name}.json`, `{\n${fields.join(',\n')}\n}\n`);
}

/** Runs the script of a stage, and leaves the world with no operator. */
async function reach(stage, script, isSettled) {
  // With one node, a rebuilt world has each container where it was.
  for (const node of stage.yarn.machines.slice(1)) node.isActive = false;
  await script(stage);
  if (isSettled) await stage.wait(2 * MINUTE);
  stage.stopOperators();
  Object.assign(stage, { savepoints: {}, checkpointMs: undefined });
  await stage.wait(LAST_REQUESTS_MS);
}

describe('stages', () => {
  for (const [name, script] of Object.entries({ ...SETTLED, ...UNDER_WAY })) {
    const isSettled = name in SETTLED;
    let outcomeFromJournal;
    // A rollout or a switch is partly in Kubernetes alone, so it ends otherwise when that is lost.
    if (/^(rollout|blue-green)-/.test(name)) {
      scenario(`${name}, from the journals`, async (stage) => {
        await reach(stage, script, isSettled);
        stage.user.rebuildKubernetes();
        stage.stopOperators();
        outcomeFromJournal = await carryOn(stage);
      });
    }
    scenario(name, async (stage) => {
      await reach(stage, script, isSettled);
      const world = capture(stage);
      stage.network.effects.length = 0;
      const outcome = await carryOn(stage);
      if (isSettled) assert.deepEqual(stage.network.effects, []);
      write(`stages/${name}`, { isSettled, outcome, outcomeFromJournal, ...world });
    });
  }
});

describe('digests', () => {
  const specs = [];
  for (const [plural, patches] of Object.entries(SPECS)) {
    for (const [name, patch] of Object.entries(patches)) {
      scenario(`${plural}: ${name}`, async (stage) => {
        specs.push({ plural, name, patch, digests: await digestsOf(stage, plural, patch) });
      });
    }
  }
  after(() => write('digests', { specs }));
});

it('keyring', async () => write('keyring', await keyringAfterRotation()));
