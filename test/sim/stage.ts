import assert from 'node:assert/strict';
import { MINUTE } from '../../src/runtime/clock.ts';
import { SESSION } from './edits.ts';
import { NAMESPACE, STATE_DIR, User } from './user.ts';
import { readyOf, World } from './world.ts';

export const NAME = 'orders';

/** A world with no faults but those that a script causes. Methods are about the FlinkJob `orders` by default. */
class Stage extends World {
  user = new User(this);
  folder = `${STATE_DIR}/${NAME}`;

  job(name = NAME) {
    return this.user.get('flinkjobs', name);
  }

  /** The Ready condition, if it is about the current spec. */
  ready(name = NAME) {
    const job = this.job(name);
    return job?.status?.observedGeneration === job?.metadata.generation ? readyOf(job) : undefined;
  }

  runs(name = NAME) {
    return this.promises.line(name).runs;
  }

  apps(name = NAME) {
    return this.yarn.history.filter(({ report }) => report.name === `${NAMESPACE}/${name}`);
  }

  /** The JobManagers that were started only to try a main(). */
  preflights(name = NAME) {
    return this.yarn.history.filter(({ report }) => report.name === `${NAMESPACE}/${name} (preflight)`);
  }

  /** A condition other than Ready, if it holds. */
  condition(wanted, name = NAME) {
    return this.job(name)?.status?.conditions?.find(({ type, status }) => type === wanted && status === 'True');
  }

  /** The reasons of the Warning Events so far. */
  warnings() {
    return this.kubernetes.events.filter(({ type }) => type === 'Warning').map(({ reason }) => reason);
  }

  /** The first argument of each call of this name that has reached its server. */
  calls(name) {
    return this.network.effects.filter((effect) => effect.name === name).map(({ args }) => args[0]);
  }

  edit(patch, options) {
    this.user.job(NAME, patch, options);
  }

  /** Edits fields that would otherwise give the job a new program. */
  editInPlace({ job }) {
    const { metadata, spec } = this.job();
    const fields = Object.entries({ ...spec.job, ...job }).filter(([, value]) => value !== null);
    this.kubernetes.apply('flinkjobs', { metadata, spec: { ...spec, job: Object.fromEntries(fields) } });
  }

  wait(time) {
    return this.clock.advance(time);
  }

  async until(condition, patience = 5 * MINUTE) {
    await this.clock.advance(patience, condition);
    assert.ok(condition(), `Waited in vain for ${condition}`);
  }

  async untilReason(reason, name = NAME, patience = 5 * MINUTE) {
    await this.clock.advance(patience, () => this.ready(name)?.reason === reason);
    assert.equal(this.ready(name)?.reason, reason);
    return this.ready(name);
  }

  /** Applies the patch, waits until the job runs and the operator is at rest, and gives the run. */
  async deploy(patch = {}, options = [], name = NAME) {
    if (patch.session?.name && !this.user.get('flinksessions', SESSION)) this.user.session(SESSION);
    this.user.job(name, patch, options);
    await this.untilReason('Running', name);
    await this.wait(2000);
    return this.runs(name).at(-1);
  }

  /** Waits until a run after this one processes records, and gives it. */
  async successorOf(run, patience) {
    const newest = () => this.runs(run.program.name).at(-1);
    await this.until(() => newest() !== run && newest().isProcessing, patience);
    return newest();
  }

  /** Checks that the run is still the job's latest, and has never stopped working. */
  assertUntouched(run, name = NAME) {
    const seen = { isLatest: this.runs(name).at(-1) === run, isProcessing: run.isProcessing, restarts: run.restarts };
    assert.deepEqual(seen, { isLatest: true, isProcessing: true, restarts: 0 });
  }

  /** Waits until the job is Stalled under its current spec, and gives the Ready condition. */
  async untilStalled(name = NAME) {
    await this.until(() => this.ready(name) && this.condition('Stalled', name));
    return this.ready(name);
  }

  async deleteJob(name = NAME) {
    this.user.delete('flinkjobs', name);
    await this.until(() => !this.job(name));
  }

  restartOperator() {
    this.stopOperators();
    this.startOperator();
  }
}

export const IN_SESSION = { session: { name: SESSION } };
export const EACH_MODE = { 'per-job': {}, application: { mode: 'application' }, session: IN_SESSION };

/** A test that also fails if a promise is broken on the way, and then shows the trace. */
export function scenario(title, script) {
  it(title, async () => {
    const stage = new Stage(1);
    stage.startOperator();
    try {
      await script(stage);
      assert.deepEqual(stage.promises.broken, []);
    } catch (error) {
      console.log(stage.trace.render(60), ...stage.promises.broken.map((how) => `\nBroken: ${how}`));
      throw error;
    }
  }).timeout(5 * MINUTE); // Simulated time ends every wait, so a slow machine is no reason to fail.
}

export function inEachMode(title, script) {
  for (const [mode, spec] of Object.entries(EACH_MODE)) scenario(`${title} (${mode})`, (stage) => script(stage, spec));
}
