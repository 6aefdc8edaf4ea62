/**
 * Everything that an end-to-end test needs. None of it uses src/, so it is a second opinion on what the operator says.
 *
 *   describe('a streaming job', () => {
 *     const suite = useSuite();
 *
 *     it('counts', async () => {
 *       const out = suite.output();
 *       await suite.applyJob('orders', { job: { jarURI: 'hdfs:///jobs/counter.jar', args: ['--out', out.path] } });
 *       await suite.untilPhase('orders', 'Running');
 *       assertContinuous(await out.untilRecords(10));
 *     });
 *   });
 *
 * The programs and their options are in test/jobs/, and the jars are listed in sandbox/test-jobs.ts.
 */
export { daemonNamed, killDaemon, restartDaemon, signalDaemon } from '../../sandbox/daemons.ts';
export { eventually, Hopeless } from '../../sandbox/eventually.ts';
export { FlinkCli } from '../../sandbox/flink-cli.ts';
export { Hdfs } from '../../sandbox/hdfs.ts';
export { wipeKubernetes } from '../../sandbox/kubernetes.ts';
export { API_VERSION, flinkDefaults } from '../../sandbox/manifests.ts';
export { Output } from '../../sandbox/output.ts';
export { testJars } from '../../sandbox/test-jobs.ts';
export { isLive, Yarn } from '../../sandbox/yarn.ts';
export { assertNothingRuns, COUNTER, CountingJob, homeOf, isReady } from './jobs.ts';
export { condition, Kube } from './kube.ts';
export { assertContinuous, assertNoInterleaving, attemptsOf } from './output.ts';
export { askJobManager, NotedRun } from './noted-run.ts';
export { useSandbox } from './shared-sandbox.ts';
export { useSuite } from './suite.ts';
