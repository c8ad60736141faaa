<?xml version="1.0" encoding="utf-8"?>
<!-- From Android 15 an app draws under the system bars. fitsSystemWindows pads for them and the keyboard. -->
<LinearLayout xmlns:android="http://schemas.android.com/apk/res/android"
    android:layout_width="match_parent"
    android:layout_height="match_parent"
    android:fitsSystemWindows="true"
    android:orientation="vertical">

    <LinearLayout
        android:layout_width="match_parent"
        android:layout_height="wrap_content"
        android:paddingStart="16dp"
        android:paddingEnd="8dp">

        <TextView
            android:id="@+id/model"
            android:layout_width="0dp"
            android:layout_height="wrap_content"
            android:layout_weight="1" />

        <Button android:id="@+id/change_model" style="@style/Action" android:text="@string/model" />
    </LinearLayout>

    <ScrollView
        android:id="@+id/scroll_view"
        android:layout_width="match_parent"
        android:layout_height="0dp"
        android:layout_weight="1">

        <LinearLayout
            android:layout_width="match_parent"
            android:layout_height="wrap_content"
            android:orientation="vertical"
            android:paddingStart="16dp"
            android:paddingEnd="16dp">

            <!-- DictationController owns the text, so the view must not restore an older copy. -->
            <EditText
                android:id="@+id/text"
                android:layout_width="match_parent"
                android:layout_height="wrap_content"
                android:background="@null"
                android:gravity="bottom"
                android:hint="@string/text_hint"
                android:inputType="textMultiLine|textCapSentences"
                android:minHeight="48dp"
                android:saveEnabled="false"
                android:textSize="20sp" />

            <TextView
                android:id="@+id/partial"
                android:layout_width="match_parent"
                android:layout_height="wrap_content"
                android:textColor="@color/partial"
                android:textSize="20sp" />
        </LinearLayout>
    </ScrollView>

    <TextView
        android:id="@+id/status"
        android:layout_width="match_parent"
        android:layout_height="wrap_content"
        android:accessibilityLiveRegion="polite"
        android:paddingStart="16dp"
        android:paddingEnd="16dp" />

    <Button
        android:id="@+id/settings"
        style="@style/Action"
        android:text="@string/settings"
        android:visibility="gone" />

    <ProgressBar
        android:id="@+id/level"
        style="?android:attr/progressBarStyleHorizontal"
        android:layout_width="match_parent"
        android:layout_height="wrap_content"
        android:contentDescription="@string/level"
        android:max="100"
        android:paddingStart="16dp"
        android:paddingEnd="16dp" />

    <LinearLayout
        android:layout_width="match_parent"
        android:layout_height="wrap_content"
        android:padding="8dp">

        <Button android:id="@+id/copy" style="@style/Action" android:text="@string/copy" />

        <Button android:id="@+id/share" style="@style/Action" android:text="@string/share" />

        <Button android:id="@+id/clear" style="@style/Action" android:text="@string/clear" />

        <Button
            android:id="@+id/microphone"
            style="@android:style/Widget.Material.Button.Colored"
            android:layout_width="0dp"
            android:layout_height="wrap_content"
            android:layout_weight="1"
            android:drawableStart="@drawable/microphone"
            android:drawableTint="?android:attr/textColorPrimaryInverse"
            android:minHeight="64dp"
            android:text="@string/speak" />
    </LinearLayout>
</LinearLayout>
