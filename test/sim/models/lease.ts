/** What java/Lease.java does in a container. */
import { hasEnded } from '../../../src/hadoop/yarn.ts';
import { EXIT_CODE, HOLD } from '../../../src/launch/lease.ts';
import { SECOND } from '../../../src/runtime/clock.ts';
import { FAR } from './hdfs.ts';

export const hasLease = ({ submission }) => submission.command?.includes('flinkyarn.Lease') === true;

export class LeaseModel {
  #confirmedAt;
  #heldUntil = 0;
  #answered = [];

  /** `begin` is called at the first yes. */
  constructor(world, container, settings, begin) {
    Object.assign(this, { world, container, begin, isJobManager: container === container.app.master });
    this.folder = settings['flinkyarn.lease.folder'];
    // Each machine's clock runs at a rate of its own.
    this.length = Number(settings['flinkyarn.lease.millis']) * container.node.clockRate;
    this.period = Math.min((this.isJobManager ? 5 : 15) * SECOND, this.length / 3);
    this.#tick();
  }

  #reaches(server, link) {
    return this.container.node.reaches(link) && (!server.isSilent || server.servesNodes);
  }

  /** Gives the roll calls, or nothing if HDFS has said yes. */
  #askHdfs() {
    const { hdfs, clock } = this.world;
    const { app, process } = this.container;
    if (!this.#reaches(app.cluster === FAR ? hdfs.far : hdfs, 'hdfs')) {
      if (process?.isSilent) app.unreachableAt = clock.now();
      return this.#answered;
    }
    const names = hdfs.namesIn(this.folder);
    const calls = this.isJobManager ? [] : names.filter((name) => name.startsWith('roll-call'));
    const isYes = names.includes('granted') && calls.every((name) => this.#answered.includes(name));
    this.#heldUntil = isYes && names.includes('hold') ? clock.now() + HOLD : 0;
    if (this.isJobManager && names.includes('question')) {
      this.world.trace.count('a JobManager answers through HDFS');
      hdfs.erase(`${this.folder}/question`);
    }
    return isYes ? undefined : calls;
  }

  /** True for a yes, false for a no. */
  #askYarn(calls) {
    const { yarn } = this.world;
    const { app } = this.container;
    if (!this.#reaches(app.cluster === FAR ? yarn.far : yarn, 'yarn') || !yarn.knows(app)) return undefined;
    if (hasEnded(app.report)) return false;
    if (!this.isJobManager && !app.containers.has(this.container)) return undefined;
    this.#answered = calls;
    return true;
  }

  #tick() {
    const { clock, yarn, trace } = this.world;
    if (!this.container.isAlive || this.container.isFrozen) return;
    const isFirst = this.#confirmedAt === undefined;
    const end = () => Math.max(this.#confirmedAt + this.length, this.#heldUntil);
    const hasRunOut = clock.now() >= end();
    const calls = hasRunOut ? [] : this.#askHdfs();
    const answer = !hasRunOut && (calls === undefined || this.#askYarn(calls));
    if (answer === false) {
      trace.note('flink', `${this.container.id} halts itself`);
      if (hasRunOut) trace.count('a lease runs out');
      yarn.halt(this.container, `exitCode: ${EXIT_CODE}`);
      return;
    }
    if (answer) this.#confirmedAt = clock.now();
    const next = answer ? this.period : this.period / 3;
    clock.after(Math.ceil(isFirst && !answer ? next : Math.min(next, end() - clock.now())), () => this.#tick());
    if (answer && isFirst) this.begin();
  }
}

/** Calls `begin` once the process in the container may work. */
export function withLease(world, container, settings, begin) {
  if (hasLease(container.app)) container.lease = new LeaseModel(world, container, settings, begin);
  else begin();
}
