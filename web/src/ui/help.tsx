import type { RefObject } from "preact";

const OTHERS = [
  ["j k", "Next and previous in the list"],
  ["Enter", "From the list into what is open"],
  ["/", "Search"],
  ["e", "Into the studio's editor"],
  ["Esc", "Back to the list, or out of the editor"],
  ["Ctrl Space", "Complete a name"],
  ["F8", "Next mark in the rule"],
  ["t", "Light or dark"],
  ["?", "These keys"],
] as const;

interface Props {
  dialog: RefObject<HTMLDialogElement | null>;
  views: { key: string; title: string }[];
}

export function Help({ dialog, views }: Props) {
  const all = [...views.map(({ key, title }) => [key, title] as const), ...OTHERS];
  return (
    <dialog ref={dialog} class="help" closedby="any" aria-label="Keys">
      <header>
        <h2>Keys</h2>
        <button type="button" onClick={() => dialog.current?.close()}>
          Close
        </button>
      </header>
      <dl>
        {all.map(([keys, meaning]) => (
          <div key={keys}>
            <dt>{meaning}</dt>
            <dd>
              {keys.split(" ").map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </dd>
          </div>
        ))}
      </dl>
      <a href="/licenses.txt">Licences of the page's libraries and fonts</a>
    </dialog>
  );
}
