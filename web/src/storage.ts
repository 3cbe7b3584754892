// Wraps the browser's storage. It may be full or switched off, and the page works without it.

export function readStored(key: string): string | null {
  try {
    return localStorage.getItem(key);
  } catch {
    return null;
  }
}

/** The keys that start with `prefix`, with their values. */
export function readAllStored(prefix: string): [string, string][] {
  try {
    return Object.entries(localStorage).filter(([key]) => key.startsWith(prefix));
  } catch {
    return [];
  }
}

/** Stores a value, or removes the key if it is `null`. Returns whether that worked. */
export function writeStored(key: string, value: string | null): boolean {
  try {
    if (value === null) localStorage.removeItem(key);
    else localStorage.setItem(key, value);
    return true;
  } catch {
    return false;
  }
}

/** The data that was saved for one entry of this tab's history. */
export function readHistoryEntry<T>(id: unknown): T | null {
  try {
    return JSON.parse(sessionStorage.getItem(`step ${id}`) ?? "null");
  } catch {
    return null;
  }
}

export function writeHistoryEntry(id: string, entry: unknown): void {
  try {
    try {
      sessionStorage.setItem(`step ${id}`, JSON.stringify(entry));
    } catch {
      // Storage is full. There is no way to tell which entries are obsolete, so all are cleared.
      sessionStorage.clear();
    }
  } catch {
    // Without storage, the URL still says what is shown.
  }
}
