import type { Flink, JobId, SavepointFormat } from './flink.ts';

/** ForSt has no canonical format, and a request for one restarts the job. Only the job knows its backend: main() can set it. */
export async function formatFor(flink: Flink, job: JobId, wanted: SavepointFormat): Promise<SavepointFormat> {
  if (wanted === 'native') return wanted;
  const settings = await flink.checkpointSettings(job);
  return /forst/i.test(settings?.backend ?? '') ? 'native' : wanted;
}
