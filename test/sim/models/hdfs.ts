import { locate, uriOf } from '../../../src/hadoop/hdfs-path.ts';
import { Refused, Unreachable } from '../../../src/runtime/problem.ts';
import { objectStores } from '../../../src/s3/object-stores.ts';
import { Server } from './network.ts';

export const HADOOP = {
  resourceManagers: ['http://rm:8088/ws/v1/cluster'],
  defaultFileSystem: 'ns',
  webHdfs: { ns: [] },
  nodeManagerScheme: 'http',
  classpath: ['$HADOOP_CONF_DIR'],
  minimumAllocationMb: 128,
};

/** A second cluster, which shares no file system and no node with the first. */
export const FAR = 'far';
export const FAR_HADOOP = {
  ...HADOOP,
  resourceManagers: ['http://far:8088/ws/v1/cluster'],
  defaultFileSystem: FAR,
  webHdfs: { [FAR]: [] },
};

/** Whether a cluster's containers can read it. */
export const isReadableOn = (cluster, uri) =>
  uri.startsWith('s3:') || uri.startsWith('hdfs://far/') === (cluster === FAR);

export async function* bytesOf(text) {
  yield Buffer.from(text);
}

/** Content of any kind that the clients take, as text. */
export async function textOf(content) {
  if (typeof content === 'string' || content instanceof Uint8Array) return Buffer.from(content).toString();
  let text = '';
  for await (const chunk of content.open ? await content.open() : content) text += Buffer.from(chunk);
  return text;
}

/** Any other file system than the first cluster's is a folder of the same tree. */
function namesIn(uri) {
  const [, other] = /^(hdfs:\/\/far|s3:\/\/[^/]*)(\/|$)/.exec(uri) ?? [];
  const names = uri.replace(/^\w+:\/\/[^/]*/, '').split('/');
  return [other, ...names].filter(Boolean);
}

const VERBS = [
  'status',
  'list',
  'open',
  'readText',
  'create',
  'makeFolder',
  'setModifiedAt',
  'remove',
  'removeIfEmpty',
];

const statusOf = (name, { children, text = '', modifiedAt, mode }) => ({
  name,
  isFolder: children !== undefined,
  size: Buffer.byteLength(text),
  modifiedAt,
  mode,
});

const countOf = (node) => [...(node?.children?.values() ?? [])].reduce((sum, child) => sum + countOf(child), 1);

/** A tree of files. The methods of the Hdfs interface take effect at once. */
export class HdfsModel extends Server {
  #root = { children: new Map(), modifiedAt: 0, mode: 0o755 };
  #quota;

  /** The real client uploads a draft and renames it, so what arrives late is the rename, which makes no folder. */
  late = {
    create: (uri, ...rest) => this.exists(uri.replace(/[^/]*$/, '')) && this.create(uri, ...rest),
  };

  constructor(world) {
    super(world, 'hdfs');
    const anotherServer = () =>
      Object.assign(new Server(world, 'hdfs'), Object.fromEntries(VERBS.map((verb) => [verb, this[verb].bind(this)])), {
        late: this.late,
      });
    this.far = anotherServer();
    this.objectStore = Object.assign(anotherServer(), { reason: 'ObjectStoreUnreachable' });
  }

  clientFor(sender, cluster) {
    const client = this.world.network.client(sender, VERBS, () => (cluster === FAR ? this.far : this));
    function qualify(uri) {
      const place = locate(uri, cluster === FAR ? FAR_HADOOP : HADOOP);
      return place && uriOf(place);
    }
    const call = (verb, uri, ...rest) =>
      qualify(uri) === undefined
        ? Promise.reject(new Refused('InvalidPath', `${uri} is not on a file system of this cluster`))
        : client[verb](cluster === FAR ? qualify(uri) : uri, ...rest);
    return {
      ...Object.fromEntries(VERBS.map((verb) => [verb, (...args) => call(verb, ...args)])),
      qualify,
      create: async (uri, content, mode) => call('create', uri, await textOf(content), mode),
      createAtOnce: (uri, text) => call('create', uri, text),
    };
  }

  objectsFor(sender, tenant) {
    const client = this.world.network.client(sender, ['status', 'list', 'open', 'remove'], () => this.objectStore);
    return { ...objectStores(tenant.objectStores ?? []), ...client, removeFiles: undefined };
  }

  #find(names) {
    return names.reduce((node, name) => node?.children?.get(name), this.#root);
  }

  #folder(names, mode = 0o755) {
    return names.reduce((parent, name, depth) => {
      if (!parent.children.has(name)) this.#charge(names.slice(0, depth));
      const node = parent.children.get(name) ?? { children: new Map(), modifiedAt: this.world.clock.now(), mode };
      if (!node.children) throw new Refused('InvalidPath', `${name} is not a directory`);
      parent.children.set(name, node);
      return node;
    }, this.#root);
  }

  /** A name quota: the folder takes this many more files and folders than it has now. */
  limitNames(folder, room) {
    const names = namesIn(folder);
    this.#quota = { names, limit: countOf(this.#find(names)) + room };
  }

  /** Whether a quota forbids so many more names below a path. */
  isFull(uri, more = 1) {
    if (!this.#quota) return false;
    const { names, limit } = this.#quota;
    const path = namesIn(uri);
    return names.every((name, depth) => name === path[depth]) && countOf(this.#find(names)) + more > limit;
  }

  #charge(names) {
    if (!this.#quota || !this.isFull(names.join('/'))) return;
    const folder = `/${this.#quota.names.join('/')}`;
    throw new Refused(
      'HdfsQuotaExceeded',
      `The NameSpace quota (directories and files) of directory ${folder} is exceeded`,
    );
  }

  exists(uri) {
    return this.#find(namesIn(uri)) !== undefined;
  }

  namesIn(folder) {
    return [...(this.#find(namesIn(folder))?.children?.keys() ?? [])];
  }

  /** Every path below a folder that has nothing below itself. */
  leaves(folder) {
    return (this.list(folder) ?? []).flatMap(({ name, isFolder }) => {
      const below = isFolder ? this.leaves(`${folder}/${name}`) : [];
      return below.length > 0 ? below : [`${folder}/${name}`];
    });
  }

  status(uri) {
    const names = namesIn(uri);
    const node = this.#find(names);
    return node && statusOf(names.at(-1) ?? '', node);
  }

  list(folder) {
    const node = this.#find(namesIn(folder));
    if (node && !node.children) throw new Refused('InvalidPath', `${folder} is a file, not a folder`);
    return (
      node &&
      [...node.children.keys()]
        .map(String)
        .sort()
        .map((name) => statusOf(name, node.children.get(name)))
    );
  }

  open(uri) {
    const text = this.readText(uri);
    return text === undefined ? undefined : bytesOf(text);
  }

  readText(uri, maxBytes = Number.POSITIVE_INFINITY) {
    const text = this.#find(namesIn(uri))?.text;
    if (text?.length > maxBytes) throw new Refused('FileTooLarge', `${uri} is longer than ${maxBytes} bytes`);
    return text;
  }

  create(uri, text, mode = 0o600) {
    if (this.exists(uri)) return false;
    const names = namesIn(uri);
    const parent = this.#folder(names.slice(0, -1));
    this.#charge(names);
    parent.modifiedAt = this.world.clock.now();
    parent.children.set(names.at(-1), { text, mode, modifiedAt: parent.modifiedAt });
    return true;
  }

  setModifiedAt(uri, time) {
    const node = this.#find(namesIn(uri));
    if (!node) throw new Unreachable('HdfsUnreachable', `${uri} does not exist`);
    node.modifiedAt = time;
  }

  makeFolder(uri, mode) {
    this.#folder(namesIn(uri), mode);
  }

  /** A removal by anybody but the operator. */
  erase(uri) {
    const names = namesIn(uri);
    this.#find(names.slice(0, -1))?.children?.delete(names.at(-1));
  }

  remove(uri) {
    const path = namesIn(uri).join('/');
    this.world.promises.removing(path.includes('://') ? path : `hdfs://ns/${path}`);
    this.erase(uri);
  }

  removeIfEmpty(folder) {
    if (this.#find(namesIn(folder))?.children?.size === 0) this.erase(folder);
  }
}
