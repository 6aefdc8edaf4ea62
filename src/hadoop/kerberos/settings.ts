import type { Configuration } from '../configuration.ts';
import type { HadoopSettings } from '../settings.ts';

/** What a launch needs to know about a kerberised cluster. */
export interface KerberosSettings {
  /** Who renews an application's tokens. It may be absent only if the ResourceManager `getsTokens`. */
  renewer?: string;
  /** The ResourceManager gets and replaces a token by itself, but only for the default file system. */
  getsTokens?: boolean;
  /** The file systems that have several NameNodes. */
  highlyAvailable: string[];
}

export const isKerberised = (config: Configuration): boolean =>
  config.get('hadoop.security.authentication')?.toLowerCase() === 'kerberos';

export const PROXY_PRIVILEGES = 'yarn.resourcemanager.proxy-user-privileges.enabled';

export function kerberosSettings(config: Configuration, settings: HadoopSettings): KerberosSettings {
  const highlyAvailable = Object.keys(settings.webHdfs).filter((name) => config.get(`dfs.ha.namenodes.${name}`));
  const getsTokens = config.flag(PROXY_PRIVILEGES);
  const key = 'yarn.resourcemanager.principal';
  const principal = config.get(key);
  if (!principal && getsTokens) return { highlyAvailable, getsTokens };
  if (!principal) throw config.invalid(key, 'is not set: set it in yarn-site.xml or hadoopProperties');
  // The NameNode keeps only the short name, which is the same for every ResourceManager.
  const { hostname } = new URL(settings.resourceManagers[0] ?? '');
  return { highlyAvailable, getsTokens, renewer: principal.replace('_HOST', hostname) };
}
