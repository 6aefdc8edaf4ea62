import { SECOND } from '../../../src/runtime/clock.ts';
import { Refused } from '../../../src/runtime/problem.ts';
import { YarnModel } from './yarn.ts';

/** Another cluster's ResourceManager, which answers the tenant and has no queue for it. */
export class OtherYarnModel extends YarnModel {
  static ADDRESS = 'http://elsewhere:8088/ws/v1/cluster';
  capacity = {};

  constructor(world) {
    super(world, ['far1', 'far2']);
    this.epoch -= 3600 * SECOND;
  }

  newApplication() {
    throw new Refused('YarnRefused', 'The user flink may submit no application to this cluster.');
  }
}
