import { JobManagerModel } from './job-manager.ts';
import { withLease } from './lease.ts';

/** The operator quotes every key and value as JSON, one pair to a line. */
const parseConfig = (text) => JSON.parse(`{${text.trim().replaceAll('\n', ',')}}`);

/** What the command of a master container does, once its files are there. */
export function startJobManager(world, master) {
  const read = (name) => world.hdfs.readText(master.app.submission.localResources[name].uri);
  const settings = parseConfig(read('config.yaml'));
  const [key] = settings['pipeline.jars'] ?? [];
  const jar = key && read(key);
  withLease(world, master, settings, () => {
    master.process = new JobManagerModel(world, master, settings, jar);
  });
}
