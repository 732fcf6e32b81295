export function showQuality() {}
