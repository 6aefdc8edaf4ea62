/** Today's operator takes over from each release that test/released has pinned. */
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { MINUTE } from '../../src/runtime/clock.ts';
import { parseLine } from '../../src/ledger/history.ts';
import { digestsOf } from '../released/recorder/digests.ts';
import { carryOn, liveJobs } from '../released/recorder/outcome.ts';
import { JAR } from './models/program.ts';
import { rebuild } from './released-world.ts';
import { leftovers } from './settled.ts';
import { scenario } from './stage.ts';
import { JARS, WITHOUT_LEASE } from './user.ts';
import { compilerOf } from './world.ts';

const FIRST = '84d60a6';
const GOLDEN = join(import.meta.dirname, '../released/golden');
const read = (...path) => JSON.parse(readFileSync(join(GOLDEN, ...path), 'utf8'));

/** A FlinkSavepoint and a deletion are recorded in Kubernetes alone. */
const isJournaled = ({ resources }) =>
  resources.every(({ plural, resource }) => plural !== 'flinksavepoints' && !resource.metadata.deletionTimestamp);

async function deleteAll(stage) {
  const left = (plural) => stage.kubernetes.list(plural);
  for (const plural of ['flinkrollouts', 'flinkbluegreenjobs', 'flinksavepoints', 'flinkjobs', 'flinksessions']) {
    for (const { metadata } of left(plural)) stage.user.delete(plural, metadata.name);
    await stage.until(() => left(plural).length === 0);
  }
}

const NEW_FIELDS = ['sizing', 'policy', 'stateful', 'health', 'journal', 'noOverlap'];
const LACKS_LEASE = 'A new application would get a change in the lease.';

/** A job gets its history and its policies once, and a job or a session the fields of status that are new. All else stays. */
function assertOnlyCaughtUp({ network, kubernetes }, { resources }) {
  const plurals = ['flinkjobs', 'flinksessions', 'flinkbluegreenjobs', 'flinkrollouts'];
  const before = plurals.flatMap((wanted) =>
    resources.filter(({ plural }) => plural === wanted).map(({ resource }) => resource),
  );
  const jobs = before.filter(({ kind }) => kind === 'FlinkJob').length;
  const writes = network.effects.filter(({ args }) => !/\/history\//.test(args[0]));
  const entries = writes.filter(({ name, args }) => name === 'hdfs.create' && /\/runs\/\d+$/.test(args[0]));
  // The number of each job's new journal entry is one more write of its status.
  const others = writes.filter((write) => !entries.includes(write)).map(({ name }) => name);
  assert.deepEqual([entries.slice(jobs), others.slice(before.length + jobs), kubernetes.events], [[], [], []]);
  const asReleased = ({ status }) => {
    const conditions = status.conditions
      .filter(({ message }) => message !== LACKS_LEASE)
      .map((each) => ({ ...each, message: each.message.replace(', and a change in the lease', '') }));
    return JSON.parse(JSON.stringify({ ...status, conditions, revision: undefined, usage: undefined }), (key, value) =>
      NEW_FIELDS.includes(key) ? undefined : value,
    );
  };
  assert.deepEqual(plurals.flatMap((plural) => kubernetes.list(plural)).map(asReleased), before.map(asReleased));
}

/** In these stages the release would use a host again that today is replaced, since it has no lease. */
const HEALS = /^(probation-abandoning|waiting-to-restart)$/;
/** So it would in these, once Kubernetes has forgotten the plan or the rollout. */
const PLANS_AGAIN = /^(claimed-planned|rollout-(completed|on-trial|stopping))$/;

function takeOver(golden, name) {
  const title = golden.isSettled ? 'is left as it is' : 'goes on as it would have';
  scenario(`${title}, and can be deleted`, async (stage) => {
    await rebuild(stage, golden);
    if (HEALS.test(name)) stage.user.cluster(WITHOUT_LEASE);
    assert.deepEqual(await carryOn(stage), golden.outcome);
    if (golden.isSettled) assertOnlyCaughtUp(stage, golden);
    await deleteAll(stage);
    assert.deepEqual(leftovers(stage), []);
  });

  if (HEALS.test(name)) {
    scenario('comes to the same end with leases', async (stage) => {
      await rebuild(stage, golden);
      assert.deepEqual((await carryOn(stage)).resources, golden.outcome.resources);
    });
  }

  if (!golden.outcomeFromJournal && !isJournaled(golden)) return;
  scenario('goes on from its journal alone', async (stage) => {
    await rebuild(stage, golden);
    if (HEALS.test(name) || PLANS_AGAIN.test(name)) stage.user.cluster(WITHOUT_LEASE);
    stage.user.rebuildKubernetes();
    stage.stopOperators();
    assert.deepEqual(await carryOn(stage), golden.outcomeFromJournal ?? golden.outcome);
  });
}

/** The first release had no compiler in its distributions, and application mode as the default of Python and SQL. */
async function assertFirstDigests(stage, { plural, patch, digests }) {
  for (const version of ['1.20.3', '2.3.0']) stage.hdfs.erase(compilerOf(version));
  if (patch.job?.sql) stage.hdfs.create(compilerOf('2.3.0'), JAR, 0o644);
  const isDriven = patch.job?.python ?? patch.job?.sql;
  const found = await digestsOf(stage, plural, isDriven ? { ...patch, mode: 'application' } : patch);
  if (isDriven) assert.equal(found.basis.run, digests.basis.run);
  // Nothing reads the hash of a session's host.
  else assert.deepEqual(found, { ...digests, ...(plural === 'flinksessions' && { host: found.host }) });
}

const historyIn = (texts) => texts.flatMap((text) => text.trim().split('\n'));
const isHistory = (path) => /\/history\/[^/]+$/.test(path);

for (const release of readdirSync(GOLDEN)) {
  describe(`after release ${release}`, () => {
    for (const file of readdirSync(join(GOLDEN, release, 'stages'))) {
      const name = basename(file, '.json');
      describe(name, () => takeOver(read(release, 'stages', file), name));
    }

    async function takenOver(stage, name) {
      await rebuild(stage, read(release, 'stages', `${name}.json`));
      await carryOn(stage);
      return liveJobs(stage)[0];
    }

    for (const [name, staysOnHost] of Object.entries({
      // The first release's distribution has no compiler, so a new host would get no lease either.
      'running-per-job': release === FIRST,
      'running-session': true,
      'running-application': false,
      'adopted-application': false,
    })) {
      scenario(`${name} is upgraded with its state, on ${staysOnHost ? 'the same' : 'a new'} host`, async (stage) => {
        const old = await takenOver(stage, name);
        stage.edit({ job: { jarURI: JARS.other } });
        const { request, manager } = await stage.successorOf(old);
        assert.ok(old.stoppedWith);
        assert.deepEqual([request.restoreFrom, manager === old.manager], [old.stoppedWith, staysOnHost]);
      });
    }

    scenario('a suspended job resumes from its savepoint', async (stage) => {
      await takenOver(stage, 'suspended');
      const run = await stage.deploy({ job: { state: 'running' } });
      assert.deepEqual([run.request.restoreFrom], read(release, 'stages/suspended.json').starts);
    });

    scenario('a job that has failed for good is tried again once it is edited', async (stage) => {
      await takenOver(stage, 'failed-out-of-restarts');
      stage.edit({ restartPolicy: { maxRestarts: 2 } });
      await stage.untilReason('Running', undefined, MINUTE);
    });

    if (release !== FIRST) {
      scenario('a job is outdated until its next edit gives it a lease', async (stage) => {
        const outdated = () => stage.job().status.conditions.find(({ type }) => type === 'Outdated')?.message;
        await takenOver(stage, 'running-per-job');
        assert.equal(outdated(), LACKS_LEASE);
        const { manager } = await stage.deploy({ job: { jarURI: JARS.other } });
        assert.deepEqual([Boolean(manager.container.lease), outdated()], [true, undefined]);
      });

      scenario('the history is read whole, and an upgrade only adds to it', async (stage) => {
        const { files } = read(release, 'stages/running-with-history.json');
        const lines = historyIn(files.filter(({ path }) => isHistory(path)).map(({ text }) => text));
        const entries = lines.map((line) => JSON.parse(line));
        assert.deepEqual(new Set(entries.map(({ kind }) => kind)), new Set(['run', 'incident', 'scaling']));
        assert.deepEqual(lines.flatMap(parseLine), entries);

        await takenOver(stage, 'running-with-history');
        const run = await stage.deploy();
        const stored = stage.hdfs.leaves(stage.folder).filter(isHistory);
        const today = historyIn(stored.map((path) => stage.hdfs.readText(path))).map((line) => JSON.parse(line));
        const idOf = ({ kind, at, job }) => `${kind} ${at} ${job}`;
        assert.deepEqual(
          entries.map(idOf).filter((id) => !today.map(idOf).includes(id)),
          [],
        );
        assert.ok(today.some(({ job }) => job === run.id));
      });

      scenario('a job with a rounded number heals, and gets the memory that its old option asks for', async (stage) => {
        const run = await takenOver(stage, 'running-with-old-options');
        stage.yarn.exit(run.manager.container);
        const { settings } = await stage.successorOf(run);
        assert.equal(settings['taskmanager.memory.process.size'], '4096m');
      });

      scenario('a probation goes on, and counts the strike that it has', async (stage) => {
        const labels = [];
        for (let run = await takenOver(stage, 'probation-with-a-strike'); labels.length < 2; ) {
          stage.yarn.exit(run.manager.container);
          run = await stage.successorOf(run);
          labels.push(run.program.label);
        }
        assert.deepEqual(labels, [2, 1]);
      });

      scenario('claimed state is whole after pruning, and is claimed by the next run', async (stage) => {
        stage.snapshots.neverCompacts = true;
        const old = await takenOver(stage, 'claimed');
        await stage.wait(20 * MINUTE);
        const folders = stage.snapshots.sharedFilesOf(old.latest.path).map((path) => path.split('/shared/')[0]);
        assert.equal(new Set(folders).size, 3);
        const { request } = await stage.deploy();
        assert.deepEqual([request.restoreFrom, request.claims], [old.latest.path, true]);
      });
    }

    describe('the digests are the same', () => {
      for (const { plural, name, patch, digests } of read(release, 'digests.json').specs) {
        scenario(`for ${plural} with ${name}`, async (stage) => {
          if (release === FIRST) return assertFirstDigests(stage, { plural, patch, digests });
          const found = await digestsOf(stage, plural, patch);
          return assert.deepEqual({ ...found, host: undefined }, { ...digests, host: undefined });
        });

        if (release === FIRST) continue;
        scenario(`for the host of ${plural} with ${name}, without a lease`, async (stage) => {
          stage.user.cluster(WITHOUT_LEASE);
          assert.equal((await digestsOf(stage, plural, patch)).host, digests.host);
        });
      }
    });
  });
}
