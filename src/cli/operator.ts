import { Command, InvalidArgumentError, Option } from 'commander';
import type { Address } from '../operator/probes.ts';
import type { OperatorOptions } from '../operator/run.ts';

function address(value: string): Address {
  const [, bracketed, plain, port] = /^(?:\[(.+)\]|([^:]*)):(\d{1,5})$/.exec(value.trim()) ?? [];
  if (port === undefined || Number(port) > 65_535) {
    throw new InvalidArgumentError('Expected HOST:PORT, such as 127.0.0.1:8080, or :8080 for every interface.');
  }
  return { host: bracketed ?? (plain || undefined), port: Number(port) };
}

function namespaces(value: string): string[] {
  const names = value.split(/[\s,]+/).filter(Boolean);
  const wrong = names.find((name) => !/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(name));
  if (wrong !== undefined || names.length === 0) {
    throw new InvalidArgumentError(`"${wrong ?? ''}" is not a namespace. Leave the option out to watch them all.`);
  }
  return [...new Set(names)];
}

export const operatorCommand = new Command('operator')
  .description('Run the operator, with the usual kubeconfig rules')
  .addOption(
    new Option('--listen <host:port>', 'where to serve /healthz, /readyz and /metrics')
      .argParser(address)
      .default({ host: '127.0.0.1', port: 8080 }, '127.0.0.1:8080'),
  )
  .option('--namespaces <a,b>', 'watch only these namespaces (default: all)', namespaces)
  .option('--leader-elect', 'act only while holding the Lease, so that several replicas can run')
  .option('--lease <name>', "the Lease, in the operator's own namespace", 'flink-yarn-operator')
  .option('--context <name>', 'the kubeconfig context (default: the current one)')
  .addOption(
    new Option('--log-level <level>', 'the least that is logged')
      .choices(['debug', 'info', 'warn', 'error'])
      .default('info'),
  )
  .action(async (options: OperatorOptions) => {
    // Loaded here, so that the other commands start quickly.
    const { runOperator } = await import('../operator/run.ts');
    // Uploads may still be under way. The ledger makes it safe to cut them off.
    process.exit(await runOperator(options));
  });
