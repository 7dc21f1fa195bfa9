// Long names, where there is little room for them.

/** A name that is longer may be cut in a table. */
const ALWAYS_VISIBLE = 24;

/**
 * Cuts a name after its last `::` or `/` outside brackets, since the end says most where room is short.
 * @param {string} name
 */
export function splitScope(name) {
  let [depth, cut] = [0, 0];
  for (const { 0: token, index } of name.matchAll(/->|::(?![<{])|\/(?=[a-zA-Z]{2})|[<>()[\]]/g)) {
    if ("<([".includes(token)) depth++;
    else if (">)]".includes(token)) depth--;
    else if (token !== "->" && depth === 0) cut = index + token.length;
  }
  return [name.slice(0, cut), name.slice(cut)];
}

/**
 * The part after the scope, and if that is too long, its start without its type arguments.
 * @param {string} name
 * @param {number} most Characters.
 */
export function briefName(name, most) {
  const [, own] = splitScope(name);
  const bare = [...(own.length > most ? own.replace(/(?<=\w)(::)?<.*>/, "<…>") : own)];
  return bare.length > most ? `${bare.slice(0, most - 1).join("")}…` : bare.join("");
}

/**
 * For each name that starts like another and is too long to show, the words at which it parts from those others.
 * @param {string[]} names
 */
export function differencesOf(names) {
  const differences = names.map(() => /** @type {string[]} */ ([]));
  const rows = names.map((name, row) => ({ row, own: splitScope(name)[1], words: name.match(/[\w:]+|\S/g) ?? [] }));
  const long = rows.filter(({ own }) => own.length > ALWAYS_VISIBLE);
  const pending = [...Map.groupBy(long, ({ own }) => own.slice(0, ALWAYS_VISIBLE)).values()];
  for (let group; (group = pending.pop());) {
    const [first, ...others] = group;
    let at = 0;
    while (at < first.words.length && others.every(({ words }) => words[at] === first.words[at])) at++;
    const parts = Map.groupBy(group, ({ words }) => words[at] ?? "");
    if (parts.size === 1) continue;
    const areShortEnough = new Set([...parts.keys()].map((word) => splitScope(word)[1])).size === parts.size;
    for (const [word, part] of parts) {
      for (const { row } of part) differences[row].push(areShortEnough ? splitScope(word)[1] : word);
      pending.push(part);
    }
  }
  return differences.map((words) => words.map((word) => `… ${word} `).join(""));
}
