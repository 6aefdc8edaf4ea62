/** A MySQL server with a binary log, for the suites that need one. */
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { run } from './command.ts';
import { startDaemon } from './daemons.ts';
import { eventually } from './eventually.ts';
import { freeAddress } from './ports.ts';
import type { Database } from './postgres.ts';
import type { Sandbox } from './state.ts';
import { mysqlHome } from './tools.ts';

/** As a daemon of the given name. Its root has no password, and it listens on loopback alone. */
export async function startMysql(sandbox: Sandbox, name: string): Promise<Database> {
  const [home, dir, address] = [await mysqlHome(), join(sandbox.dir, 'data', name), await freeAddress()];
  const [host = '', port = ''] = address.split(':');
  const server = join(home, 'bin/mysqld');
  const common = ['--no-defaults', `--basedir=${home}`, `--datadir=${dir}`, `--user=${userInfo().username}`];
  await run(server, [...common, '--initialize-insecure']);
  const options = [
    `--bind-address=${host}`,
    `--port=${port}`,
    '--socket=mysql.sock',
    '--mysqlx=off',
    '--default-time-zone=+00:00',
  ];
  await startDaemon(sandbox, { name, address, argv: [server, ...common, ...options] });
  async function sql(statements: string): Promise<string[]> {
    const args = [
      '--no-defaults',
      `--host=${host}`,
      `--port=${port}`,
      '--protocol=tcp',
      '--user=root',
      '--batch',
      '--skip-column-names',
    ];
    const rows = await run(join(home, 'bin/mysql'), [...args, '--execute', statements]);
    return rows.replaceAll('\t', ',').split('\n').filter(Boolean);
  }
  await eventually(() => sql('SELECT 1'));
  return { host, port, sql };
}
