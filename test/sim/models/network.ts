import { SECOND } from '../../../src/runtime/clock.ts';
import { NotListening, Unreachable } from '../../../src/runtime/problem.ts';

export const TIMEOUT = 10 * SECOND;
/** No request is on its way for longer than this. */
export const LATEST = 40 * SECOND;

/** The calls that change something, as `<service>.<verb>`. */
export const SIDE_EFFECTS = [
  ...['writeStatus', 'setFinalizer', 'publish'].map((verb) => `kubernetes.${verb}`),
  ...['submit', 'fence', 'kill'].map((verb) => `yarn.${verb}`),
  ...['create', 'makeFolder', 'remove', 'removeIfEmpty'].map((verb) => `hdfs.${verb}`),
  ...[
    'uploadJar',
    'deleteJar',
    'plan',
    'warmUp',
    'run',
    'stop',
    'cancel',
    'triggerCheckpoint',
    'require',
    'shutDown',
  ].map((verb) => `flink.${verb}`),
];

/** The reason that each service's real client gives when it gets no answer. */
const OUTAGES = {
  kubernetes: 'KubernetesUnreachable',
  yarn: 'YarnUnreachable',
  node: 'NodeManagerUnreachable',
  hdfs: 'HdfsUnreachable',
  flink: 'JobManagerUnreachable',
};

const EFFECTS = new Set(SIDE_EFFECTS);

/** What can happen to one call. Each says when the request arrives, and what its sender learns. */
const MISHAPS = {
  'crash before': (call) => call.sender.crash(),
  'crash after': (call) => {
    call.deliver();
    call.sender.crash();
  },
  'lost request': (call) => call.fail(),
  'lost reply': (call) => {
    call.deliver();
    call.fail();
  },
  'late request': (call) => {
    call.deliverLater();
    call.fail();
  },
  'late reply': (call) => call.answer(call.deliver(), call.random.between(SECOND, TIMEOUT)),
  'repeated request': (call) => {
    call.answer(call.deliver());
    call.deliverLater();
  },
};
export const MISHAP_KINDS = Object.keys(MISHAPS);

/** Something that takes calls. Those on their way die with their connections when it restarts. */
export class Server {
  restarts = 0;
  #silentUntil = 0;

  constructor(world, service) {
    this.world = world;
    this.service = service;
  }

  /** It accepts connections, and answers none. If it `servesNodes`, only the operator's route to it is cut. */
  hang(time, servesNodes = false) {
    this.servesNodes = servesNodes;
    this.#silentUntil = this.world.clock.now() + time;
  }

  get isSilent() {
    return this.world.clock.now() < this.#silentUntil;
  }

  get isListening() {
    return true;
  }
}

/** What a call is about: an id, a key or a path. */
const subjectOf = ([first, second], server) =>
  server.service === 'kubernetes' ? second : (second?.id ?? first?.id ?? first ?? server.app.id);

/** Carries the operator's calls to the models, and loses, delays or repeats those for which a trap is set. */
export class Network {
  /** Every side effect that has reached a server. */
  effects = [];
  #traps = [];

  constructor(world) {
    this.world = world;
  }

  /** The next call of this name suffers the mishap; without a name, the next call of all. */
  trap(mishap, name) {
    this.#traps.push({ mishap, name });
  }

  clearTraps() {
    this.#traps = [];
  }

  /** A client whose methods reach those of `find()`, the server that is there when the call arrives. */
  client(sender, methods, find) {
    const remote = (verb) => [verb, (...args) => this.call(sender, { find, verb, args })];
    return Object.fromEntries(methods.map(remote));
  }

  call(sender, request) {
    const { clock, random } = this.world;
    return new Promise((resolve) => {
      if (sender.alive) clock.after(random.between(1, 12), () => this.#arrive(sender, request, resolve));
    });
  }

  #arrive(sender, { find, verb, args }, resolve) {
    const { clock, random, trace } = this.world;
    const server = find();
    const { service, restarts, reason = OUTAGES[service] } = server;
    const name = `${service}.${verb}`;
    const answer = (reply, delay) => {
      if (delay) clock.after(delay, () => answer(reply));
      else if (sender.alive) resolve(reply());
    };
    const failure = (Kind, how) => () => Promise.reject(new Kind(reason, `The ${service} server ${how}.`));
    if (server.isSilent) this.world.promises.hindrances.note();
    if (server.isSilent && server.app) server.app.silentAt = clock.now();
    if (server.isSilent) return answer(failure(Unreachable, 'does not answer'), TIMEOUT);
    if (!server.isListening) return answer(failure(NotListening, 'refuses connections'));

    // A request is judged when it is sent, whatever becomes of it.
    if (sender.isOperator) this.world.promises.requested(name, args, server);
    const deliver = (late = false) => this.#deliver(sender, server, { name, verb, args, late });
    const index = this.#traps.findIndex((trap) => (trap.name ?? name) === name);
    if (index < 0) return answer(deliver());
    const [{ mishap }] = this.#traps.splice(index, 1);
    this.world.promises.hindrances.note();
    trace.count(mishap);
    trace.count(`${mishap}: ${name}`);
    trace.note('fault', `${mishap}: ${name}`);
    return MISHAPS[mishap]({
      sender,
      random,
      answer,
      deliver,
      fail: () => answer(failure(Unreachable, 'does not answer'), random.pick([1, TIMEOUT])),
      deliverLater: () =>
        clock.after(random.between(100, random.pick([2 * SECOND, LATEST])), () => {
          if (server.restarts === restarts && server.isListening) Promise.resolve(deliver(true)()).catch(() => {});
        }),
    });
  }

  /** Has the call's effect now, and returns its reply for later. */
  #deliver(sender, server, { name, verb, args, late }) {
    if (EFFECTS.has(name)) {
      const isDeposed = sender !== this.world.operators.at(-1);
      const hasRival = this.world.operators.some((each) => each.alive && each !== sender);
      this.effects.push({ name, args, late, server, isDeposed, hasRival, at: this.world.clock.now() });
      this.world.promises.touching(name, args, server);
      // The trace shows a status when it changes.
      const isTelling = late || verb !== 'writeStatus';
      if (isTelling) this.world.trace.note(sender.name, `${late ? 'late ' : ''}${name} ${subjectOf(args, server)}`);
    }
    try {
      const result = (late && server.late?.[verb] ? server.late : server)[verb](...args);
      // A reply that never gets to its caller must not count as an unhandled rejection.
      if (result instanceof Promise) result.catch(() => {});
      return () => result;
    } catch (error) {
      return () => Promise.reject(error);
    }
  }
}
