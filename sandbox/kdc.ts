/** An MIT KDC with a realm of its own. It reads nothing of the machine's Kerberos configuration. */
import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { run } from './command.ts';
import { startDaemon } from './daemons.ts';
import { freeAddress } from './ports.ts';
import type { Home, Realm } from './state.ts';
import { kerberosBin } from './tools.ts';

export const REALM = 'SANDBOX.TEST';

export const keytabOf = ({ dir }: Realm, name: string): string => join(dir, `${name}.keytab`);

export const krb5Conf = (address: string): string => `[libdefaults]
default_realm = ${REALM}
udp_preference_limit = 1
qualify_shortname = ""
dns_lookup_kdc = false
dns_lookup_realm = false
dns_uri_lookup = false
dns_canonicalize_hostname = false
rdns = false

[realms]
${REALM} = {
  kdc = ${address}
}
`;

const kdcConf = (address: string, dir: string, bin: string): string => `[kdcdefaults]
kdc_listen = ${address}
kdc_tcp_listen = ${address}

[realms]
${REALM} = {
  database_name = ${dir}/principals
  key_stash_file = ${dir}/stash
  supported_enctypes = aes256-cts-hmac-sha1-96:normal
}

[dbmodules]
db_module_dir = ${bin}/../lib/krb5/plugins/kdb

[logging]
kdc = STDERR
`;

const environment = (realm: Realm): Record<string, string> => ({
  KRB5_CONFIG: realm.krb5Conf,
  KRB5_KDC_PROFILE: join(realm.dir, 'kdc.conf'),
});

export const kadmin = async (realm: Realm, commands: string[]): Promise<string> =>
  run(join(await kerberosBin(), 'kadmin.local'), ['-p', 'admin'], {
    env: environment(realm),
    input: `${commands.join('\n')}\n`,
  });

/** Makes the principals, and one keytab that holds them all. */
export async function addKeytab(
  realm: Realm,
  name: string,
  principals: string[],
  ticketSeconds = 36_000,
): Promise<void> {
  const commands = principals.flatMap((principal) => [
    `addprinc -randkey -maxlife "${ticketSeconds} seconds" ${principal}`,
    `ktadd -k "${keytabOf(realm, name)}" ${principal}`,
  ]);
  await kadmin(realm, commands);
}

function realmOf(home: Home): Realm {
  const dir = join(home.dir, 'data/kerberos');
  return { dir, krb5Conf: join(dir, 'krb5.conf') };
}

/** The environment in which Hadoop's tools act as HDFS's superuser. It is empty if the sandbox has no KDC. */
export async function superuserTicket(home: Home): Promise<Record<string, string>> {
  const realm = realmOf(home);
  if (!existsSync(realm.dir)) return {};
  const env = { ...environment(realm), KRB5CCNAME: join(realm.dir, 'superuser.tickets') };
  await run(join(await kerberosBin(), '../bin/kinit'), ['-kt', keytabOf(realm, 'hadoop'), 'hdfs/localhost'], { env });
  return env;
}

export async function startKdc(home: Home): Promise<Realm> {
  const bin = await kerberosBin();
  const realm = realmOf(home);
  const { dir } = realm;
  const address = await freeAddress();
  await mkdir(dir, { mode: 0o700 });
  await writeFile(realm.krb5Conf, krb5Conf(address));
  await writeFile(join(dir, 'kdc.conf'), kdcConf(address, dir, bin));
  const env = environment(realm);
  await run(join(bin, 'kdb5_util'), ['create', '-s', '-P', home.id], { env });
  await startDaemon(home, { name: 'kdc', argv: [join(bin, 'krb5kdc'), '-n'], env, address });
  return realm;
}
