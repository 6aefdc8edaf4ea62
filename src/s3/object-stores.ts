/** A tenant's object stores as one tree of files. Nothing outside their prefixes can be reached. */
import type { Files } from '../runtime/files.ts';
import { Refused } from '../runtime/problem.ts';
import type { Login, S3Bucket, Server } from './bucket.ts';
import { isUnder, type Location, locationOf, uriOf } from './location.ts';

export interface Store extends Server {
  prefix: string;
  /** Asked before each operation, so that new keys take effect and a missing Secret stops nothing else. */
  login(): Promise<Login>;
}

export function objectStores(stores: Store[]): Files {
  const narrowestFirst = stores.toSorted((a, b) => b.prefix.length - a.prefix.length);
  const opened = new Map<Store, { version?: string; bucket: S3Bucket }>();

  function storeOf(place: Location): Store | undefined {
    return narrowestFirst.find((store) => {
      const prefix = locationOf(store.prefix);
      return prefix && isUnder(place, prefix);
    });
  }

  async function on<T>(uri: string, act: (bucket: S3Bucket, key: string) => Promise<T>): Promise<T> {
    const place = locationOf(uri);
    const store = place && storeOf(place);
    if (!store) throw new Refused('InvalidPath', `${uri} is not under one of the tenant's objectStores`);
    // The library is large, and most tenants never need it.
    const [login, { S3Bucket }] = await Promise.all([store.login(), import('./bucket.ts')]);
    const known = opened.get(store);
    const bucket = known && known.version === login.version ? known.bucket : new S3Bucket(place.bucket, store, login);
    opened.set(store, { version: login.version, bucket });
    return act(bucket, place.key);
  }

  return {
    qualify(uri) {
      const place = locationOf(uri);
      return place && storeOf(place) && uriOf(place);
    },
    status: (uri) => on(uri, (bucket, key) => bucket.status(key)),
    list: (uri) => on(uri, (bucket, key) => bucket.list(key)),
    open: (uri) => on(uri, (bucket, key) => bucket.open(key)),
    remove: (uri) => on(uri, (bucket, key) => bucket.remove(key)),
    async removeFiles(uris) {
      const [first] = uris;
      if (first !== undefined)
        await on(first, (bucket) => bucket.removeObjects(uris.flatMap((uri) => locationOf(uri)?.key ?? [])));
    },
  };
}
