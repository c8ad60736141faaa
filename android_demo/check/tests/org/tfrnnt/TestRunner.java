package org.tfrnnt;

import org.junit.runner.Description;
import org.junit.runner.JUnitCore;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;

/** Runs the named test classes, and prints a line for each test in the form that {@code check.sh} counts. */
public final class TestRunner extends RunListener {
  private String resultLine;

  public static void main(String[] names) throws ClassNotFoundException {
    JUnitCore junit = new JUnitCore();
    junit.addListener(new TestRunner());
    for (String name : names) {
      junit.run(Class.forName(name));
    }
    System.exit(0); // a failed test may have left a thread waiting
  }

  @Override
  public void testStarted(Description test) {
    resultLine = "passed: " + test;
  }

  @Override
  public void testAssumptionFailure(Failure reason) {
    resultLine = "skipped: " + reason;
  }

  @Override
  public void testFailure(Failure failure) {
    System.out.println("FAILED: " + failure.getTestHeader() + "\n" + failure.getTrimmedTrace());
    resultLine = null;
  }

  @Override
  public void testFinished(Description test) {
    if (resultLine != null) {
      System.out.println(resultLine);
    }
  }
}
