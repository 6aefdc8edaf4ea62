/** A line in which groups take turns, so that a large one holds up no other. Within a group, the first in is the first out. */
export class FairQueue<T> {
  /** In the order of their turns. None is empty. */
  readonly #groups = new Map<string, Set<T>>();

  get isEmpty(): boolean {
    return this.#groups.size === 0;
  }

  has(group: string, item: T): boolean {
    return this.#groups.get(group)?.has(item) ?? false;
  }

  /** One that waits already keeps its place. */
  add(group: string, item: T): void {
    this.#groups.set(group, (this.#groups.get(group) ?? new Set<T>()).add(item));
  }

  delete(group: string, item: T): void {
    const items = this.#groups.get(group);
    if (items?.delete(item) && items.size === 0) this.#groups.delete(group);
  }

  take(): T | undefined {
    const [turn] = this.#groups;
    if (!turn) return undefined;
    const [group, items] = turn;
    const [item] = items;
    if (item !== undefined) items.delete(item);
    this.#groups.delete(group);
    if (items.size > 0) this.#groups.set(group, items);
    return item;
  }

  clear(): void {
    this.#groups.clear();
  }
}
