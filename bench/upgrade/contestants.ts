/** The same counting job, deployed by the operator and by Flink's own command line. */
import { basename, join } from 'node:path';
import axios from 'axios';
import { eventually } from '../../sandbox/eventually.ts';
import { FlinkCli } from '../../sandbox/flink-cli.ts';
import { applyManifests, kubectl } from '../../sandbox/kubernetes.ts';
import { API_VERSION } from '../../sandbox/manifests.ts';
import { Output } from '../../sandbox/output.ts';
import type { Sandbox } from '../../sandbox/state.ts';
import { testJars } from '../../sandbox/test-jobs.ts';
import { Yarn } from '../../sandbox/yarn.ts';
import { MINUTE, SECOND } from '../../src/runtime/clock.ts';
import type { Program } from './programs.ts';

export interface Contestant {
  out: Output;
  /** When each deployment was asked for, by its label. */
  askedAt: Map<string, number>;
  /** Starts the job, or upgrades it, so that its records carry the label. Returns once it has come to rest. */
  deploy(label: string): Promise<void>;
  /** The YARN application in which the job runs. */
  application(): Promise<string>;
  end(): Promise<unknown>;
}

const outputOf = (sandbox: Sandbox, name: string): Output => new Output(join(sandbox.dir, 'logs', `${name}.out`));

/** Parses no records: by the last round that would take a core from the job whose pause is being timed. */
const untilCounting = (out: Output, label: string): Promise<unknown> =>
  eventually(
    () => out.lines().at(-100),
    (line) => line?.endsWith(`\t${label}`),
    { what: `100 records of run ${label} in ${out.path}`, timeoutMs: 10 * MINUTE, intervalMs: SECOND },
  );

export const applyJob = (sandbox: Sandbox, name: string, spec: object): Promise<unknown> =>
  applyManifests(sandbox.kubernetes, [{ apiVersion: API_VERSION, kind: 'FlinkJob', metadata: { name }, spec }]);

async function isAtRest({ kubernetes }: Sandbox, name: string): Promise<boolean> {
  const { spec, status } = JSON.parse(await kubectl(kubernetes, ['get', 'flinkjob', name, '-o', 'json'])) as {
    spec: { recovery?: { standby?: boolean } };
    status: { standby?: object; ledger: { hosts: unknown[]; untidy?: boolean; run: { stable?: boolean } } };
  };
  const { hosts, untidy, run } = status.ledger;
  const hasItsHosts = spec.recovery?.standby ? status.standby !== undefined && hosts.length === 2 : hosts.length === 1;
  return hasItsHosts && !untidy && run.stable === true;
}

/** `more` gives further fields of the FlinkJob. */
export function byOperator(
  sandbox: Sandbox,
  name: string,
  program: Program,
  more?: (label: string) => object,
): Contestant {
  const [out, askedAt] = [outputOf(sandbox, name), new Map<string, number>()];
  const common = { flinkVersion: program.flink, flinkConfiguration: program.settings, deletionPolicy: 'cancel' };
  return {
    out,
    askedAt,
    async deploy(label) {
      askedAt.set(label, Date.now());
      await applyJob(sandbox, name, { ...common, ...program.spec(out.path, label), ...more?.(label) });
      await untilCounting(out, label);
      await eventually(() => isAtRest(sandbox, name), Boolean, { timeoutMs: 10 * MINUTE, intervalMs: SECOND });
    },
    application: () => kubectl(sandbox.kubernetes, ['get', 'flinkjob', name, '-o=jsonpath={.status.application.id}']),
    end: () => kubectl(sandbox.kubernetes, ['delete', 'flinkjob', name]),
  };
}

/** Where a job runs, in the words that `flink stop` needs. */
interface Placed {
  address: string;
  job: string;
}

async function locate(yarn: Yarn, app: string): Promise<Placed> {
  const address = (await yarn.application(app)).amRPCAddress ?? '';
  const { data } = await axios.get<{ jobs: { id: string; status: string }[] }>(`http://${address}/jobs`, {
    proxy: false,
  });
  return { address, job: data.jobs.find(({ status }) => status === 'RUNNING')?.id ?? '' };
}

/** Goes straight to the JobManager, which spares it the loading of Hadoop's client. */
async function stop(cli: FlinkCli, { hadoop }: Sandbox, { address, job }: Placed): Promise<string> {
  const folder = `${hadoop.fileSystem}/user/flink/savepoints`;
  const printed = await cli.withOnly({ 'config.yaml': '' }, 'stop', '-m', address, '--type=native', '-p', folder, job);
  const [, path] = /Path: (\S+)/.exec(printed) ?? [];
  if (!path) throw new Error(`Flink named no savepoint:\n${printed}`);
  return path;
}

export interface CliContestant extends Contestant {
  /** For each `flink run` in application mode, the milliseconds until YARN had accepted it. */
  acceptances: number[];
}

/** `flink stop`, then `flink run -s`. */
export function byCli(sandbox: Sandbox, name: string, program: Program, mode = 'application'): CliContestant {
  const [cli, yarn, out] = [new FlinkCli(sandbox, program.flink), new Yarn(sandbox), outputOf(sandbox, name)];
  const askedAt = new Map<string, number>();
  const config = {
    ...program.settings,
    'execution.checkpointing.dir': `${sandbox.hadoop.fileSystem}/user/flink/checkpoints`,
  };
  const acceptances: number[] = [];
  let app: string | undefined;

  async function inApplication(restore: string[], args: string[]): Promise<string> {
    const asked = Date.now();
    const id = await cli.startApplication([...restore, ...args], config);
    acceptances.push((await yarn.application(id)).startedTime - asked);
    return id;
  }

  async function inSession(restore: string[], [uri = '', ...args]: string[]): Promise<string> {
    const id = app ?? (await cli.startSession(config));
    const jar = join(await testJars(), basename(uri));
    const target = ['--target', 'yarn-session', `-Dyarn.application.id=${id}`];
    await cli.flink(['run', '--detached', ...target, ...restore, jar, ...args], config);
    return id;
  }

  return {
    out,
    askedAt,
    acceptances,
    application: async () => app ?? '',
    end: () => yarn.kill(app ?? ''),
    async deploy(label) {
      askedAt.set(label, Date.now());
      const restore = app ? ['-s', await stop(cli, sandbox, await locate(yarn, app))] : [];
      app = await (mode === 'application' ? inApplication : inSession)(restore, program.command(out.path, label));
      await untilCounting(out, label);
    },
  };
}
