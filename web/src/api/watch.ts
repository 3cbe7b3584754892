// Keeps the page current. It polls the server, so a change to the state, a plan or an approval
// shows within seconds. It also refetches when the window regains the focus, to pick up edits to
// the root.

import { useLayoutEffect, useState } from "preact/hooks";
import { type Asked, ask, messageOf } from "./client";
import type { Overview } from "./types";

const POLL_MS = 4000;

export function useWatch(): Asked<Overview> & { epoch: number } {
  const [watch, setWatch] = useState<Asked<Overview> & { epoch: number }>({ epoch: 0 });
  useLayoutEffect(() => {
    const look = async (isBack: boolean) => {
      try {
        const data = await ask("overview");
        setWatch((old) => {
          const isNews = old.data && (isBack || old.error || old.data.news !== data.news);
          return old.data && !isNews ? old : { data, epoch: old.epoch + Number(Boolean(isNews)) };
        });
      } catch (failure) {
        setWatch((old) => ({ ...old, error: messageOf(failure) }));
      }
    };
    const onFocus = () => look(true);
    const timer = setInterval(() => document.hidden || look(false), POLL_MS);
    addEventListener("focus", onFocus);
    look(false);
    return () => {
      clearInterval(timer);
      removeEventListener("focus", onFocus);
    };
  }, []);
  return watch;
}
