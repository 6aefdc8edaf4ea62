import { setFlagsFromString } from 'node:v8';

const THRIFTY_HEAP = [
  // Where memory is plentiful, V8 lets the heap grow to four times what is in use before it collects the rest.
  '--heap-growing-percent=8',
  // Otherwise it hardly ever closes the gaps in the heap, which come to a third of it. The Dockerfile makes up for a side effect.
  '--optimize-for-size',
  // Pooled connections live long, so V8 learns to allocate parts of each request as old objects, which keep the rest alive.
  '--no-allocation-site-pretenuring',
].join(' ');

/** For a server, which has a container's limit to stay within. */
export const keepHeapSmall = (): void => setFlagsFromString(THRIFTY_HEAP);
