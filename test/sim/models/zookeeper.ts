const usesIt = ({ settings }) => settings['high-availability.type'] === 'zookeeper';

const storageOf = ({ settings, app }) =>
  settings['high-availability.storageDir'] && `${settings['high-availability.storageDir']}/${app.id}`;

/** What Flink keeps for high availability. Only a cluster that shuts down by itself removes it. */
export class ZooKeeperModel {
  /** The applications that have znodes. */
  znodes = new Set();

  constructor(world) {
    this.world = world;
  }

  register(manager) {
    if (!usesIt(manager)) return;
    this.znodes.add(manager.app.id);
    if (storageOf(manager)) this.world.hdfs.makeFolder(`${storageOf(manager)}/blob`);
  }

  cleanUp(manager) {
    if (this.znodes.delete(manager.app.id) && storageOf(manager)) this.world.hdfs.erase(storageOf(manager));
  }

  /** As java/Znodes.java does in this JobManager. */
  remove(manager, apps) {
    const { yarn, promises } = this.world;
    const live = yarn.live.find(({ id }) => apps.includes(id));
    if (live) promises.break('Nothing else touched', `The znodes of ${live.id} are removed while it runs`);
    if (usesIt(manager)) for (const app of apps) this.znodes.delete(app);
    return [];
  }
}
