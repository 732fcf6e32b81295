// The part of the address after #, which names the dataset and the view.

export const address = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const linkTo = (place) => `#${new URLSearchParams(place)}`;

export function go(place) {
  history.pushState(null, "", linkTo(place));
  refresh();
}

/** Change the address without a visit, and without a trace in the Back button. */
export const rewrite = (place) => history.replaceState(null, "", linkTo(place));

/** Show the same place again, as the server has it now. */
export const refresh = () => dispatchEvent(new Event("hashchange"));
