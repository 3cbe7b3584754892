// What stays in this browser. Storage may be full or switched off, and the page works without it.

export function recall(key: string): string | null {
  try {
    return localStorage.getItem(key);
  } catch {
    return null;
  }
}

/** The keys that begin so, with their values. */
export function recallAll(prefix: string): [string, string][] {
  try {
    return Object.entries(localStorage).filter(([key]) => key.startsWith(prefix));
  } catch {
    return [];
  }
}

/** `null` forgets. Returns whether it worked. */
export function remember(key: string, value: string | null): boolean {
  try {
    if (value === null) localStorage.removeItem(key);
    else localStorage.setItem(key, value);
    return true;
  } catch {
    return false;
  }
}

/** What belongs to a step of this tab's history. */
export function recallStep<T>(id: unknown): T | null {
  try {
    return JSON.parse(sessionStorage.getItem(`step ${id}`) ?? "null");
  } catch {
    return null;
  }
}

export function rememberStep(id: string, step: unknown): void {
  try {
    try {
      sessionStorage.setItem(`step ${id}`, JSON.stringify(step));
    } catch {
      // Nothing says which steps the browser has dropped, so all make room for the next.
      sessionStorage.clear();
    }
  } catch {
    // The address still says what is shown.
  }
}
