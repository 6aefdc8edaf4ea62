/** `make demo` runs examples/flinkjob.yaml on the sandbox. With `--check`, it then deletes the job and exits. */
import { chmod, mkdir, rm, symlink } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import axios from 'axios';
import { run } from './command.ts';
import { startConsole } from './console.ts';
import { eventually, Hopeless } from './eventually.ts';
import { fail, untilInterrupted } from './exit.ts';
import { install } from './install.ts';
import { kubectl } from './kubernetes.ts';
import type { Operator } from './operator.ts';
import { step } from './progress.ts';
import { attachOrStart } from './sandbox.ts';
import { startSelfService } from './self-service.ts';
import type { Sandbox } from './state.ts';
import { isLive, Yarn } from './yarn.ts';

const EXAMPLE = 'examples/flinkjob.yaml';
const NAME = 'top-speed';

interface Status {
  phase?: string;
  conditions?: { type: string; status: string; message: string }[];
  application?: { id: string };
  jobManager?: { address: string; restPort: number };
}

async function show(sandbox: Sandbox, ...args: string[]): Promise<void> {
  console.log(`\n$ kubectl ${args.join(' ')}`);
  process.stdout.write(await kubectl(sandbox.kubernetes, args));
}

/** Prints each change in what the job says of itself, until it runs. */
function follow(sandbox: Sandbox, operator: Operator): Promise<Status> {
  let shown = '';
  const probe = async (): Promise<Status> => {
    operator.assertRunning();
    const reply = await kubectl(sandbox.kubernetes, ['get', 'flinkjob', NAME, '-o', 'json']);
    const { status = {} } = JSON.parse(reply) as { status?: Status };
    const condition = status.conditions?.find((candidate) => candidate.status === 'True');
    if (condition?.type === 'Stalled') throw new Hopeless(`The job has stalled: ${condition.message}`);
    const line = `  ${(status.phase ?? 'Pending').padEnd(9)} ${condition?.message ?? ''}`;
    if (line !== shown) console.log(line);
    shown = line;
    return status;
  };
  return eventually(probe, ({ phase }) => phase === 'Running', {
    what: 'the job to run',
    timeoutMs: 300_000,
    intervalMs: 500,
  });
}

async function checkAndDelete(sandbox: Sandbox, applicationId: string, ui: string): Promise<void> {
  const { data } = await axios.get<{ jobs: { state: string }[] }>(`${ui}/jobs/overview`, {
    proxy: false,
    timeout: 60_000,
  });
  if (data.jobs[0]?.state !== 'RUNNING') throw new Error(`Flink shows no running job: ${JSON.stringify(data)}`);
  await show(sandbox, 'delete', '-f', EXAMPLE, '--timeout=180s');
  if (isLive(await new Yarn(sandbox).application(applicationId))) throw new Error(`${applicationId} outlived its job.`);
  await show(sandbox, 'delete', 'yarncluster', 'default', '--timeout=60s');
  console.log('\nThe job ran on YARN, and deleting it ended its application.');
}

/** Gives a folder with the built `flink-yarn` in it. */
async function linkCommand({ dir }: Sandbox): Promise<string> {
  const [folder, program] = [join(dir, 'data/bin'), resolve('dist/cli/main.js')];
  await chmod(program, 0o755);
  await rm(folder, { recursive: true, force: true });
  await mkdir(folder);
  await symlink(program, join(folder, 'flink-yarn'));
  return folder;
}

function suggest({ kubernetes, hadoop }: Sandbox, operator: Operator, bin: string): void {
  console.log(`YARN       ${hadoop.resourceManagerUrl}
Operator   ${operator.logFile}

Try, in another terminal:
  export KUBECONFIG=${kubernetes.kubeconfig} PATH=${bin}:${kubernetes.bin}:$PATH
  flink-yarn status ${NAME}
  flink-yarn logs ${NAME} --tail 20
  flink-yarn savepoint ${NAME}
  flink-yarn restart ${NAME}
  flink-yarn history ${NAME}
  flink-yarn import flink run -p 2 hdfs:///jobs/top-speed.jar | flink-yarn plan -f -
  kubectl apply -f examples/session.yaml
  kubectl get flinkyarn

Each file in examples/ says whether it runs here, or what it needs.
Ctrl-C stops everything that the demo started.`);
}

async function demo(): Promise<void> {
  process.chdir(fileURLToPath(new URL('..', import.meta.url)));
  const { sandbox } = await attachOrStart();
  const operator = await step('Installing the CRDs, a YarnCluster and the operator', () => install(sandbox));
  const selfService = await step('Starting self-service', () =>
    startSelfService(sandbox, 'flink-yarn', { namespaces: ['default'] }),
  );
  await show(sandbox, 'apply', '-f', EXAMPLE);
  const { application, jobManager } = await follow(sandbox, operator);
  if (!application || !jobManager)
    throw new Error('The job runs, but its status lacks the application or the JobManager.');
  await show(sandbox, 'get', 'flinkjobs');
  const ui = `http://${jobManager.address}:${jobManager.restPort}`;
  const env = { KUBECONFIG: sandbox.kubernetes.kubeconfig };
  const { url, stop } = await startConsole(env);
  console.log(`\nConsole    ${url}\nFlink UI   ${ui}`);
  const bin = await linkCommand(sandbox);
  if (process.argv.includes('--check')) {
    await axios.get(url, { proxy: false });
    stop();
    console.log(`\n$ flink-yarn status\n${await run(join(bin, 'flink-yarn'), ['status'], { env })}`);
    await checkAndDelete(sandbox, application.id, ui);
    await selfService.remove();
    await operator.stop();
  } else {
    suggest(sandbox, operator, bin);
    untilInterrupted();
  }
}

await demo().catch(fail);
