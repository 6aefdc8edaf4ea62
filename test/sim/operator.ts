import { startControllers } from '../../src/operator/controllers.ts';
import { seamsFor } from './seams.ts';

/** One process of the operator, with the real controllers in it. */
export class Operator {
  alive = true;
  isOperator = true;

  constructor(world, name) {
    Object.assign(this, { world, name });
    const { trace, promises } = world;
    const log = {
      debug() {},
      info() {},
      warn: (message, { action = '', error }) => trace.note(name, `${message} ${action}: ${error}`),
      error(message, { stack, reason, error }) {
        if (stack || reason === 'InternalError') promises.break('No bug', stack ?? error);
        else trace.note(name, `${message}: ${error}`);
      },
    };
    trace.note(name, 'starts');
    promises.hindrances.set('no operator', false);
    startControllers({ ...seamsFor(this), log });
  }

  /** No timer of its fires again, and no reply reaches it. What it has sent still arrives. */
  stop() {
    if (this.alive) this.world.trace.note(this.name, 'dies');
    this.alive = false;
    this.world.promises.hindrances.set('no operator', !this.world.operators.some(({ alive }) => alive));
  }

  crash() {
    this.stop();
    this.world.clock.after(this.world.random.between(10, 3000), () => this.world.ensureOperator());
  }
}
