/** The two servers of the chart. Their code is loaded only when they run, so that other commands start quickly. */
import { Command, Option } from 'commander';
import type { OperatorOptions } from '../operator/run.ts';
import { SECOND, systemClock as clock } from '../runtime/clock.ts';
import type { SelfServiceOptions } from '../self-service/run.ts';
import { address, namespaces } from './arguments.ts';

const server = (name: string, description: string, serves: string, port: number): Command =>
  new Command(name)
    .description(description)
    .addOption(
      new Option('--listen <host:port>', `where to serve ${serves}`)
        .argParser(address)
        .default({ host: '127.0.0.1', port }, `127.0.0.1:${port}`),
    )
    .option('--namespaces <a,b>', 'watch only these namespaces (default: all)', namespaces)
    .option('--context <name>', 'the kubeconfig context (default: the current one)')
    .addOption(
      new Option('--log-level <level>', 'the least that is logged')
        .choices(['debug', 'info', 'warn', 'error'])
        .default('info'),
    );

export const operatorCommand = server(
  'operator',
  'Run the operator, with the usual kubeconfig rules',
  '/healthz, /readyz and /metrics',
  8080,
)
  .option('--leader-elect', 'act only while holding the Lease, so that several replicas can run')
  .option('--lease <name>', "the Lease, in the operator's own namespace", 'flink-yarn-operator')
  .option('--update-crd', 'bring the CRD of YarnCluster up to date at the start, which Helm does not do')
  .action(async (options: OperatorOptions) => {
    const { runOperator } = await import('../operator/run.ts');
    // Uploads may still be under way. The ledger makes it safe to cut them off.
    process.exit(await runOperator(options));
  });

export const selfServiceCommand = server(
  'self-service',
  'Serve subresources.flinkyarn.io to the API server',
  'HTTPS',
  8443,
)
  .requiredOption('--service <name>', "the Service that leads here, and its certificate's Secret, in the own namespace")
  .action(async (options: SelfServiceOptions) => {
    // The API server sends requests to a pod that is being deleted until it has heard of that.
    process.once('SIGTERM', () => clock.after(5 * SECOND, () => process.exit(0)));
    await (await import('../self-service/run.ts')).runSelfService(options);
  });
