package org.tfrnnt;

import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/** An append-only list. A snapshot is an immutable view, so any thread can read it without a copy. */
final class AppendOnlyList<T> {
  private T[] items;
  private List<T> snapshot = Collections.emptyList();

  AppendOnlyList(T[] emptyArray) {
    items = emptyArray;
  }

  void add(T item) {
    int count = snapshot.size();
    if (count == items.length) {
      items = Arrays.copyOf(items, 2 * count + 16);
    }
    items[count] = item;
    snapshot = Arrays.asList(items).subList(0, count + 1);
  }

  List<T> getSnapshot() {
    return snapshot;
  }
}
