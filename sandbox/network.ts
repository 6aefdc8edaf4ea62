/**
 * Worker nodes with addresses and host names of their own, on a link that leads nowhere else. Each namespace is held by
 * one of the sandbox's processes, so it ends with the sandbox, and with it its links and its rules.
 */
import { randomInt } from 'node:crypto';
import { readFileSync, readlinkSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { findOnPath, run } from './command.ts';
import { daemonNamed, startDaemon } from './daemons.ts';
import { eventually } from './eventually.ts';
import { processesOf, signal } from './processes.ts';
import type { Home, Machine, Network } from './state.ts';

const TOOLS = ['ip', 'nft', 'unshare', 'nsenter'];

export function requireNamespaces(): void {
  const missing = TOOLS.filter((tool) => !findOnPath(tool));
  if (process.getuid?.() === 0 && missing.length === 0) return;
  const lack = missing.length > 0 ? `${missing.join(', ')} could not be found` : 'this process is not root';
  throw new Error(`A sandbox of several nodes needs root, iproute2, nftables and util-linux, but ${lack}.`);
}

/** The start of a command that runs on a machine. */
export const on = ({ pid }: Pick<Machine, 'pid'>): [string, ...string[]] => [
  'nsenter',
  `--target=${pid}`,
  '--net',
  '--uts',
  '--mount',
];

export async function runOn(machine: Pick<Machine, 'pid'>, args: string[], input?: string): Promise<void> {
  const [program, ...options] = on(machine);
  await run(program, [...options, ...args], { input });
}

async function holdNamespaces(home: Home, name: string, more: string[]): Promise<number> {
  const argv: [string, ...string[]] = ['unshare', '--uts', '--mount', ...more, 'sleep', 'infinity'];
  const { pid } = await startDaemon(home, { name: `namespaces-of-${name}`, argv });
  await eventually(() => readFileSync(`/proc/${pid}/comm`, 'utf8') === 'sleep\n', Boolean, { intervalMs: 20 });
  return pid;
}

const hostsFile = ({ dir }: Home): string => join(dir, 'data/hosts');

/** The name of each machine's one link. */
export const linkOf = ({ id }: Home): string => `fy-${id.slice(0, 8)}`;

async function plugIn(home: Home, machine: Machine): Promise<void> {
  const [{ name, address, pid }, link] = [machine, linkOf(home)];
  const toBridge = `link add to-${name} type veth peer name ${link} netns ${pid}\nlink set to-${name} master switch up\n`;
  await runOn(daemonNamed(home, 'namespaces-of-bridge'), ['ip', '-batch', '-'], toBridge);
  await runOn(machine, ['ip', '-batch', '-'], `address add ${address}/24 dev ${link}\nlink set ${link} up\n`);
  if (name !== 'master') await runOn(machine, ['ip', 'link', 'set', 'lo', 'up']);
  await runOn(machine, ['mount', '--bind', hostsFile(home), '/etc/hosts']);
  await runOn(machine, ['hostname', name]);
}

/** A further machine on the link, which Hadoop does not know. */
export async function addMachine(home: Home, name: string, address: string): Promise<Machine> {
  const machine = { name, address, pid: await holdNamespaces(home, name, ['--net']) };
  await plugIn(home, machine);
  return machine;
}

/** The masters and the operator stay in this machine's network, and get only a table of host names of their own. */
export async function startNetwork(home: Home, size: number): Promise<Network> {
  requireNamespaces();
  // The range that RFC 2544 sets aside for tests.
  const subnet = `198.18.${randomInt(256)}`;
  const master = { name: 'master', address: `${subnet}.1`, pid: await holdNamespaces(home, 'master', []) };
  const workers: Machine[] = [];
  for (let n = 1; n <= size; n += 1) {
    const name = `node${n}`;
    workers.push({ name, address: `${subnet}.${10 + n}`, pid: await holdNamespaces(home, name, ['--net']) });
  }
  const names = [master, ...workers].map(({ address, name }) => `${address} ${name}\n`);
  await writeFile(hostsFile(home), `127.0.0.1 localhost\n${names.join('')}`);

  await runOn({ pid: await holdNamespaces(home, 'bridge', ['--net']) }, [
    'ip',
    'link',
    'add',
    'name',
    'switch',
    'up',
    'type',
    'bridge',
  ]);
  for (const machine of [master, ...workers]) await plugIn(home, machine);
  return { master, workers };
}

/** Has a worker drop the packets that meet any of these nftables expressions. Gives a way to heal it. */
export async function drop(worker: Machine, expressions: string[]): Promise<() => Promise<void>> {
  const table = `ip cut${randomInt(2 ** 40)}`;
  const rules = expressions.map((expression) => `${expression} drop`).join('\n');
  const chains = ['input', 'output'].map(
    (hook) => `chain ${hook} {\ntype filter hook ${hook} priority 0\n${rules}\n}\n`,
  );
  await runOn(worker, ['nft', '--file', '-'], `table ${table} {\n${chains.join('')}}\n`);
  return () => runOn(worker, ['nft', `delete table ${table}`]);
}

function networkOf(pid: number): string | undefined {
  try {
    return readlinkSync(`/proc/${pid}/ns/net`);
  } catch {
    return undefined;
  }
}

export const runsOn = (worker: Machine, pid: number): boolean => networkOf(pid) === networkOf(worker.pid);

/** A worker's NodeManager and containers. */
export const processesOn = ({ id }: Home, worker: Machine): number[] =>
  processesOf(id).flatMap(({ pid }) => (pid !== worker.pid && runsOn(worker, pid) ? pid : []));

/** A machine without power refuses no connection. Gives a way to mend its link. */
export async function powerOff(home: Home, worker: Machine): Promise<() => Promise<void>> {
  const reconnect = await drop(worker, ['ip version 4']);
  for (const pid of processesOn(home, worker)) signal(pid, 'SIGKILL');
  return reconnect;
}
