// The state of requests: those that load a view, and those that a button makes.

import { useLayoutEffect, useState } from "./preact.js";

/** Call `load` whenever `inputs` change. The last value stays meanwhile, so that the page does not jump. */
export function useLoad(load, inputs = []) {
  const [state, setState] = useState({ isLoading: true });
  const [nReloads, setReloads] = useState(0);
  useLayoutEffect(() => {
    let isLatest = true; // a slow answer must not replace one that was asked for after it
    setState((last) => ({ value: last.value, isLoading: true }));
    load().then(
      (value) => isLatest && setState({ value }),
      (error) => isLatest && setState({ error }),
    );
    return () => (isLatest = false);
  }, [JSON.stringify(inputs), nReloads]);
  return { ...state, reload: () => setReloads((count) => count + 1) };
}

/** `run` calls the action, unless it is still running. It can serve as a form's submit handler. */
export function useAction(action) {
  const [state, setState] = useState({});
  async function run(argument) {
    if (argument instanceof SubmitEvent) argument.preventDefault();
    if (state.isBusy) return;
    setState({ isBusy: true });
    try {
      await action(argument);
      setState({});
    } catch (error) {
      setState({ error });
    }
  }
  return { ...state, run };
}

/** Load again after a pause, for as long as `isActive` holds. */
export function usePolling(loading, isActive, milliseconds) {
  useLayoutEffect(() => {
    if (!isActive || loading.isLoading) return undefined;
    const timer = setTimeout(loading.reload, milliseconds);
    return () => clearTimeout(timer);
  }, [isActive, loading.isLoading]);
}
