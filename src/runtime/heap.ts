import { setFlagsFromString } from 'node:v8';

const THRIFTY_HEAP = [
  // Where memory is plentiful, V8 lets the heap grow to four times what is in use before it collects the rest.
  // With 8%, the operator needs 70 MiB less for 5,000 jobs, but cannot keep up with their failures.
  '--heap-growing-percent=25',
  // Otherwise it hardly ever closes the gaps in the heap, which come to a third of it. The Dockerfile makes up for a side effect.
  '--optimize-for-size',
  // Pooled connections live long, so V8 learns to allocate parts of each request as old objects, which keep the rest alive.
  '--no-allocation-site-pretenuring',
].join(' ');

/** For a server, which has a container's limit to stay within. */
export const keepHeapSmall = (): void => setFlagsFromString(THRIFTY_HEAP);
