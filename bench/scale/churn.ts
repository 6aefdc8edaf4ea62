/** Jobs fail, are upgraded and are replaced without a pause. Meanwhile some JobManagers hang, and a large jar arrives. */
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../sandbox/eventually.ts';
import { MiB } from '../../src/runtime/bytes.ts';
import { MINUTE, SECOND } from '../../src/runtime/clock.ts';
import { isReady, type Name, nameOf } from './fleet.ts';
import { cpuOf, isWithin, memoryOf, Monitor, quantile, type Span } from './gauges.ts';
import { applicationOf, type Stage } from './stage.ts';

export interface Churn {
  minutes: number;
  changes: Record<'failures' | 'crashes' | 'upgrades' | 'replacements', number>;
  cores: number;
  /** The median of each quarter. */
  quartersMiB: number[];
  peakMiB: number;
  silenced: number;
  /** The seconds that each failure took to show in status, by what else was going on. */
  noticed: Record<'otherwise' | 'whileSilent' | 'whileStreaming', number[]>;
  /** The same for each JobManager that crashed. */
  crashes: number[];
  jar: { seconds: number; extraMiB: number };
}

const LARGE_JAR = '/jobs/large.jar';
/** An operator whose core is full takes minutes to stream it. */
const LARGE_JAR_WAIT = 15 * MINUTE;

export class Churner {
  readonly changes = { failures: 0, crashes: 0, upgrades: 0, replacements: 0 };
  readonly failures: Span[] = [];
  readonly crashes: Span[] = [];
  readonly #stage: Stage;
  /** The jobs that nothing is being done to, longest idle first. */
  readonly #idle: Name[];
  #named: number;

  /** Only the jobs that `isChosen` are changed. */
  constructor(stage: Stage, isChosen = (_name: Name) => true) {
    this.#stage = stage;
    this.#named = stage.fleet.jobs.list().length;
    // A stride, so that a job's turn says nothing of when it is polled.
    this.#idle = Array.from({ length: this.#named }, (_, n) => nameOf((n * 7919) % this.#named)).filter(isChosen);
  }

  /** Starts a change every so often, however long those before it take, and waits for them all. */
  async repeat(kind: keyof Churn['changes'], every: number, { from, to }: Span): Promise<void> {
    const change = { failures: this.#fail, crashes: this.#crash, upgrades: this.#upgrade, replacements: this.#replace }[
      kind
    ];
    const starts = Array.from({ length: (to - from) / every }, (_, n) => n * every);
    await Promise.all(
      starts.map(async (delay) => {
        await sleep(delay);
        this.#idle.push(await change(this.#take()));
        this.changes[kind] += 1;
      }),
    );
  }

  async silence(count: number, time: number): Promise<Span> {
    const names = Array.from({ length: count }, () => this.#take());
    const jobManagers = names.map((name) => applicationOf(this.#stage, name).jobManager);
    const from = Date.now();
    for (const jobManager of jobManagers) jobManager.isSilent = true;
    await sleep(time);
    for (const jobManager of jobManagers) jobManager.isSilent = false;
    const to = Date.now();
    await eventually(() => names.every((name) => isReady(this.#stage.fleet.get(name))));
    this.#idle.push(...names);
    return { from, to };
  }

  async deployLargeJar(): Promise<Span> {
    const from = Date.now();
    this.#stage.hdfs.writeJar(LARGE_JAR, 1024 * MiB);
    await this.#stage.fleet.upgrade(this.#take(), { jarURI: `hdfs://${LARGE_JAR}` }, LARGE_JAR_WAIT);
    return { from, to: Date.now() };
  }

  #take(): Name {
    const name = this.#idle.shift();
    if (!name) throw new Error('Every job is busy with an earlier change');
    return name;
  }

  readonly #fail = async (name: Name): Promise<Name> => {
    const { fleet } = this.#stage;
    const { jobManager } = applicationOf(this.#stage, name);
    const job = jobManager.running;
    if (!job) throw new Error(`${name.name} is Ready, but does not run`);
    const from = Date.now();
    jobManager.abort(job, 'FAILED');
    await fleet.until(
      name,
      'Failed',
      (each) => each?.status?.job?.state === 'FAILED' || each?.status?.job?.id !== job.id,
    );
    this.failures.push({ from, to: Date.now() });
    await fleet.until(name, 'healed', (each) => isReady(each) && each.status?.job?.id !== job.id);
    return name;
  };

  readonly #crash = async (name: Name): Promise<Name> => {
    const { fleet, yarn } = this.#stage;
    const application = applicationOf(this.#stage, name);
    const from = Date.now();
    yarn.crash(application);
    await fleet.until(name, 'not Ready', (each) => !isReady(each));
    this.crashes.push({ from, to: Date.now() });
    await fleet.until(name, 'healed', (each) => isReady(each) && each.status?.application?.id !== application.id);
    return name;
  };

  readonly #upgrade = async (name: Name): Promise<Name> => {
    await this.#stage.fleet.upgrade(name);
    return name;
  };

  readonly #replace = async (name: Name): Promise<Name> => {
    const { fleet } = this.#stage;
    const successor = nameOf(this.#named++);
    await Promise.all([fleet.delete(name), fleet.create(successor)]);
    await fleet.until(successor, 'Ready', isReady);
    return successor;
  };
}

export async function measureChurn(stage: Stage, minutes: number): Promise<Churn> {
  const { operator, fleet } = stage;
  const churner = new Churner(stage);
  const monitor = new Monitor(operator);
  const silenced = Math.floor(fleet.jobs.list().length / 10);
  const quarter = (minutes * MINUTE) / 4;
  const [from, cpu] = [Date.now(), cpuOf(operator)];
  const whole = { from, to: from + 4 * quarter };
  const [silence, streaming] = await Promise.all([
    sleep(quarter).then(() => churner.silence(silenced, 0.75 * quarter)),
    sleep(2.5 * quarter).then(() => churner.deployLargeJar()),
    churner.repeat('failures', 1.5 * SECOND, whole),
    churner.repeat('crashes', 3 * SECOND, whole),
    churner.repeat('upgrades', 3 * SECOND, whole),
    churner.repeat('replacements', 6 * SECOND, whole),
  ]);
  monitor.stop();

  const median = (span: Span): number => quantile(monitor.memory(span), 0.5);
  const during = (span: Span, failure: Span): boolean => isWithin(span, failure.from) || isWithin(span, failure.to);
  const seconds = (counts: (failure: Span) => boolean): number[] =>
    churner.failures.filter(counts).map((failure) => (failure.to - failure.from) / SECOND);
  const beforeJar = median({ from: streaming.from - quarter / 5, to: streaming.from });
  return {
    minutes,
    silenced,
    changes: churner.changes,
    cores: ((cpuOf(operator) - cpu) * SECOND) / (Date.now() - from),
    quartersMiB: [0, 1, 2, 3].map((n) => median({ from: from + n * quarter, to: from + (n + 1) * quarter })),
    peakMiB: memoryOf(operator, 'VmHWM'),
    noticed: {
      otherwise: seconds((failure) => !during(silence, failure) && !during(streaming, failure)),
      whileSilent: seconds((failure) => during(silence, failure)),
      whileStreaming: seconds((failure) => during(streaming, failure)),
    },
    crashes: churner.crashes.map(({ from: began, to }) => (to - began) / SECOND),
    jar: {
      seconds: (streaming.to - streaming.from) / SECOND,
      extraMiB: Math.max(...monitor.memory(streaming)) - beforeJar,
    },
  };
}
