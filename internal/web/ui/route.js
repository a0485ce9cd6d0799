// The address holds everything that chooses what is shown: #/apps?state=failed&at=TIME.

export const path = () => location.hash.slice(1).split("?")[0] || "/";

const params = () => new URLSearchParams(location.hash.split("?").slice(1).join("?"));

/** @param {string} name */
export const param = (name) => params().get(name) ?? "";

/** The past time that is shown, or "" for the present. */
export const at = () => (Number.isNaN(Date.parse(param("at"))) ? "" : param("at"));

/** Adds the parameters that are not empty. @param {string} base @param {Params} values */
export function withQuery(base, values) {
  const query = new URLSearchParams(Object.entries(values).flatMap(([name, value]) => (value ? [[name, String(value)]] : [])));
  return query.size ? `${base}?${query}` : base;
}

/** The address of another view, at the same time. @param {string} to @param {Params} [values] */
export const link = (to, values) => withQuery(`#${to}`, { ...values, at: at() });

/** The address of this view with some changes. @param {Params} changes */
export const amended = (changes) => withQuery(`#${path()}`, { ...Object.fromEntries(params()), ...changes });

/** Changes this view without a step for the Back button. @param {Params} changes */
export const amend = (changes) => location.replace(amended(changes));
