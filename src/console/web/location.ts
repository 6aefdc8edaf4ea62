/** All that a page shows is chosen by what follows the # of its address, so that a link leads to the same view. */
import { useEffect, useLayoutEffect, useState } from 'preact/hooks';

export interface Place {
  path: string;
  query: Record<string, string | undefined>;
}

function current(): Place {
  const [, path = '', query] = /^#?\/?([^?]*)(.*)$/s.exec(location.hash) ?? [];
  return { path, query: Object.fromEntries(new URLSearchParams(query)) };
}

export function linkTo(path: string, query: Place['query'] = {}): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return `#/${path}${given.length > 0 ? `?${new URLSearchParams(given).toString()}` : ''}`;
}

/** Changes the query, and adds no step to the browser's history. */
export function refine(changes: Place['query']): void {
  const { path, query } = current();
  history.replaceState(history.state, '', linkTo(path, { ...query, ...changes }));
  dispatchEvent(new Event('hashchange'));
}

export function usePlace(): Place {
  const [place, setPlace] = useState(current);
  useEffect(() => {
    const update = (): void => setPlace(current());
    addEventListener('hashchange', update);
    update();
    return () => removeEventListener('hashchange', update);
  }, []);
  useLayoutEffect(() => {
    const note = (): void => history.replaceState({ scrollY }, '');
    scrollTo(0, (history.state as { scrollY?: number } | null)?.scrollY ?? 0);
    // A link leaves the page by a click, also from the keyboard. Back then finds the place again.
    addEventListener('click', note, true);
    return () => removeEventListener('click', note, true);
  }, [place.path]);
  return place;
}
