import { Refused } from '../runtime/problem.ts';
import type { HdfsUri } from './hdfs.ts';
import type { HadoopSettings } from './settings.ts';

/** A place on one of the cluster's file systems. The path is absolute, plain text, and has no trailing slash. */
export interface HdfsPath {
  authority: string;
  path: string;
}

const URI = /^(?:(?<scheme>hdfs|viewfs):(?:\/\/(?<authority>[^/]*))?|(?=\/))(?<path>\/.*)?$/is;

/** Host names ignore case, and 8020 is the port that Hadoop assumes. */
export const sameAuthority = (a: string, b: string): boolean =>
  a === b || a.toLowerCase().replace(/:8020$/, '') === b.toLowerCase().replace(/:8020$/, '');

/** Most paths are in their normal form already. */
const PLAIN = /^(?:\/[\w-][\w.-]*)+$/;

function normal(uri: string, path = ''): string {
  if (PLAIN.test(path)) return path;
  const names = path.split('/').filter((name) => name !== '' && name !== '.');
  if (names.some((name) => name === '..' || /[\p{Cc}\p{Cs}]/u.test(name))) {
    throw new Refused('InvalidPath', `The path ${JSON.stringify(uri)} may not hold ".." or control characters`);
  }
  return `/${names.join('/')}`;
}

/** `undefined` if the URI is not on a file system of this cluster. One on `viewfs://` is followed to its mount. */
export function locate(uri: string, settings: HadoopSettings): HdfsPath | undefined {
  const { defaultFileSystem, mounts, webHdfs } = settings;
  const parts = URI.exec(uri)?.groups;
  if (!parts) return undefined;
  const named = parts.authority || defaultFileSystem;
  if (parts.scheme?.toLowerCase() === 'viewfs' || (mounts && !parts.authority)) {
    if (!sameAuthority(named, defaultFileSystem)) return undefined;
    const path = normal(uri, parts.path);
    const { path: point = '', target } = mounts?.find((mount) => `${path}/`.startsWith(`${mount.path}/`)) ?? {};
    return target && locate(`hdfs://${target.authority}${target.path}${path.slice(point.length)}`, settings);
  }
  const authority = Object.keys(webHdfs).find((known) => sameAuthority(known, named));
  return authority === undefined ? undefined : { authority, path: normal(uri, parts.path) };
}

export const uriOf = ({ authority, path }: HdfsPath): HdfsUri => `hdfs://${authority}${path}`;

export const rootOf = (qualified: HdfsUri): HdfsUri => qualified.replace(/^(hdfs:\/\/[^/]+).*/s, '$1/');

export const encodePath = (path: string): string => path.split('/').map(encodeURIComponent).join('/');

/** The form that `java.net.URI` reads. */
export const encodeUri = (uri: HdfsUri): string =>
  uri.replace(/^([a-z][\w+.-]*:(?:\/\/[^/]*)?)?(.*)$/is, (_, origin = '', path: string) => origin + encodePath(path));
