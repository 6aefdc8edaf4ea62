/** A PostgreSQL server with logical replication, for the suites that need one. */
import { join } from 'node:path';
import { run } from './command.ts';
import { startDaemon } from './daemons.ts';
import { eventually } from './eventually.ts';
import { freeAddress } from './ports.ts';
import type { Sandbox } from './state.ts';
import { postgresBin } from './tools.ts';

export interface Database {
  host: string;
  port: string;
  /** Runs statements as its administrator, and gives the rows, with commas between their values. */
  sql: (statements: string) => Promise<string[]>;
}

/** PostgreSQL refuses to run as root, so root gives it a user namespace in which it is somebody else. */
const AS_A_USER: [string, ...string[]] =
  process.getuid?.() === 0 ? ['unshare', '--map-user=1000', '--map-group=1000'] : ['env'];

/** As a daemon of the given name. It trusts every client, and listens on loopback alone. */
export async function startPostgres(sandbox: Sandbox, name: string): Promise<Database> {
  const [bin, dir, address] = [await postgresBin(), join(sandbox.dir, 'data', name), await freeAddress()];
  const [host = '', port = ''] = address.split(':');
  const [wrapper, ...flags] = AS_A_USER;
  await run(wrapper, [...flags, join(bin, 'initdb'), '--no-sync', '--auth=trust', '--username=postgres', dir]);
  const settings = { listen_addresses: host, port, unix_socket_directories: '', wal_level: 'logical' };
  const options = Object.entries(settings).map(([key, value]) => `--${key}=${value}`);
  await startDaemon(sandbox, { name, address, argv: [...AS_A_USER, join(bin, 'postgres'), '-D', dir, ...options] });
  async function sql(statements: string): Promise<string[]> {
    const args = ['--host', host, '--port', port, '--username=postgres', '--csv', '--tuples-only', '--quiet'];
    return (await run(join(bin, 'psql'), [...args, '--command', statements])).split('\n').filter(Boolean);
  }
  await eventually(() => sql('SELECT 1'));
  return { host, port, sql };
}
