// The address holds the view, as in #/rulesets/ID/rules?min_lift=2, so that reloading, Back and sharing all work.

import { createContext, useContext, useLayoutEffect, useState } from "./preact.js";

export const QueryContext = createContext();

function readAddress() {
  const url = new URL(`console:/${location.hash.replace(/^#\/*/, "")}`);
  // The parts stay percent-encoded, so each is safe to put in the path of a request.
  return { path: url.pathname.split("/").filter(Boolean), query: url.searchParams };
}

export function useAddress() {
  const [address, setAddress] = useState(readAddress);
  useLayoutEffect(() => {
    const update = () => setAddress(readAddress());
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return address;
}

/** A list stands for a repeated parameter, and a blank value for none. */
export function queryString(values) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(values)) {
    for (const each of [value].flat()) {
      if (each != null && each !== "") query.append(name, each);
    }
  }
  return query.size ? `?${query}` : "";
}

export const href = (path, query = {}) => `#/${path}${queryString(query)}`;

export const goTo = (path) => location.assign(href(path));

/** Go to a page in place of this one, so that Back skips this one. */
export const replaceWith = (path) => location.replace(href(path));

/** Change some values of the view, and keep the others. */
export function setQuery(changes) {
  const { path, query } = readAddress();
  const current = Object.fromEntries([...query.keys()].map((name) => [name, query.getAll(name)]));
  history.replaceState(null, "", href(path.join("/"), { ...current, ...changes }));
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export const useQuery = () => useContext(QueryContext);

function parseObject(text) {
  try {
    const value = JSON.parse(text);
    return value?.constructor === Object ? value : undefined;
  } catch {
    return undefined; // a link that was cut short
  }
}

/** Like useState, for a form's values, which are kept in the address as JSON. */
export function useFormInAddress(name, initial = {}) {
  const values = parseObject(useQuery().get(name)) ?? initial;
  return [values, (newValues) => setQuery({ [name]: JSON.stringify(newValues) })];
}
