#include "tests/support/awkward_places.h"
#include "tests/support/edited_rtl.h"
#include "tests/support/errors.h"
#include "tests/tb/explore/script_batch.h"
#include "tests/tb/explore/slurm_cluster.h"

namespace systole::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;
using testing::ThrowsMessage;

constexpr auto kSlurm = ExecutorOptions::Kind::slurm;

/// The text of a JUnit file without the one thing that differs between runs.
std::string without_times(std::string text) {
  for (size_t at = 0; (at = text.find(" time=\"", at)) != std::string::npos;) {
    text.erase(at, text.find('"', at + 7) + 1 - at);
  }
  return text;
}

TEST_F(OnSlurm, PacksItemsIntoArraysOfTheAllowedSize) {
  ScriptBatch batch(folder.path(), 14,
                    "echo $SLURM_ARRAY_JOB_ID $SLURM_ARRAY_TASK_ID > $item.result");
  execute(batch, {.kind = kSlurm, .items_a_task = 3});
  ASSERT_TRUE(batch.all_succeeded());
  std::map<std::string, int> items_by_task;
  for (const uint64_t item : batch.items) ++items_by_task[read_bytes(batch.result_file(item))];
  std::vector<std::pair<std::string, int>> tasks;
  tasks.reserve(items_by_task.size());
  for (const auto& [task, items] : items_by_task) tasks.emplace_back(words_of(task).at(1), items);
  EXPECT_THAT(tasks, testing::UnorderedElementsAre(Pair("0", 3), Pair("1", 3), Pair("2", 3),
                                                   Pair("3", 3), Pair("0", 2)));
}

TEST_F(OnSlurm, JobsLimitsTheTasksOfAllArrays) {
  ScriptBatch batch(folder.path(), kMaxArraySize + 1,
                    "mkdir busy && sleep 0.2 && rmdir busy && : > $item.result");
  execute(batch, {.kind = kSlurm, .jobs = 1, .items_a_task = 1});
  EXPECT_TRUE(batch.all_succeeded());
}

TEST_F(OnSlurm, AwkwardWordsArriveWholeAndAFailureSparesItsTask) {
  ScriptBatch batch(folder.path() / R"(it's 100%j "of" $HOME; `id` \ *)", 3, R"(case $item in
      0) echo 'systole: too big' >&2; exit 2;;
      1) kill -KILL $$;;
      2) : > 2.result;; esac)");
  execute(batch, {.kind = kSlurm, .items_a_task = 3});
  EXPECT_THAT(batch.ends,
              ElementsAre(Pair(0, "too big"), Pair(1, HasSubstr("signal 9")), Pair(2, "")));
  EXPECT_THAT(batch.notices, Not(HasSubstr("resubmitted")));
}

TEST_F(OnSlurm, LostItemsAreTriedAgainButNotForEver) {
  // Item 1 always has its task cancelled, and at first takes item 2 with it.
  ScriptBatch batch(folder.path(), 3, R"(echo try >> $item.tries
      if [ $item = 1 ]; then scancel ${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID; exec sleep 600; fi
      : > $item.result)");
  execute(batch, {.kind = kSlurm, .items_a_task = 3});
  EXPECT_THAT(batch.ends,
              ElementsAre(Pair(0, ""), Pair(1, AllOf(HasSubstr("3 times"), HasSubstr("CANCELLED"))),
                          Pair(2, "")));
  EXPECT_EQ(read("0.tries"), "try\n");
  EXPECT_EQ(read("1.tries"), "try\ntry\ntry\n");
  EXPECT_EQ(read("2.tries"), "try\n");
}

TEST_F(OnSlurm, ATaskCancelledWhileWaitingIsSubmittedAgain) {
  ScriptBatch batch(folder.path(), 3, "echo $SLURM_ARRAY_JOB_ID > $item.result");
  // A new cluster numbers its jobs from 1.
  batch.on_notice = [](const std::string& notice) {
    if (notice.starts_with("submitted")) run_process({"scancel", "1_1"});
    for (const std::string& job : words_of(queue("%F"))) run_process({"scontrol", "release", job});
  };
  execute(batch, {.kind = kSlurm, .sbatch_options = {"--hold"}});
  ASSERT_TRUE(batch.all_succeeded());
  EXPECT_EQ(read("0.result"), "1\n");
  EXPECT_NE(read("1.result"), "1\n");
  EXPECT_EQ(read("2.result"), "1\n");
}

TEST_F(OnSlurm, AReasonToWaitIsShownOnce) {
  ScriptBatch batch(folder.path(), 3, ": > $item.result");
  batch.on_notice = [record = batch.on_notice](const std::string& notice) {
    record(notice);
    if (notice.ends_with("JobHeldUser")) run_process({"scontrol", "release", "1"});
  };
  execute(batch, {.kind = kSlurm, .sbatch_options = {"--hold"}});
  EXPECT_TRUE(batch.all_succeeded());
  EXPECT_THAT(batch.notices, HasSubstr("Slurm job 1 is pending: JobHeldUser\n"));
  EXPECT_EQ(batch.notices.find("JobHeldUser"), batch.notices.rfind("JobHeldUser"));
}

TEST_F(OnSlurm, AJobThatCanNeverStartEndsTheRun) {
  ASSERT_EQ(run_process({"scontrol", "update", "partition=main", "maxtime=5"}).status, 0);
  const ScriptBatch batch(folder.path(), 2, "true");
  EXPECT_THAT([&] { execute(batch, {.kind = kSlurm, .sbatch_options = {"--time=6"}}); },
              ThrowsMessage<std::runtime_error>(HasSubstr("never start: Partition")));
  EXPECT_TRUE(eventually([] { return queue().empty(); })) << queue();
}

TEST_F(OnSlurm, WorkOutlivesTheFailureOfItsNode) {
  ScriptBatch batch(folder.path(), 2,
                    "if [ $item = 1 ] && mkdir once; then exec sleep 600; fi; : > $item.result");
  batch.on_end = [&, record = batch.on_end](uint64_t item, const std::string& failure) {
    record(item, failure);
    if (item != 0) return;
    EXPECT_TRUE(eventually([&] { return fs::exists(folder.path() / "once"); }));
    run_process({"scontrol", "update", "node=node", "state=down", "reason=test"});
    run_process({"scontrol", "update", "node=node", "state=resume"});
  };
  execute(batch, {.kind = kSlurm, .items_a_task = 2});
  EXPECT_TRUE(batch.all_succeeded());
  EXPECT_THAT(batch.notices, HasSubstr("resubmitted"));
}

TEST_F(OnSlurm, AFailureOfSqueueLosesNothing) {
  // The item outlasts two failures and then an answer.
  ScriptBatch batch(folder.path(), 1,
                    "until [ -e bin/answered ]; do sleep 0.1; done; : > 0.result");
  fs::permissions(folder.write("bin/squeue", R"(#!/bin/sh
      cd "${0%/*}"
      if mkdir once || mkdir twice; then echo Socket timed out >&2; exit 1; fi
      /usr/bin/squeue "$@" && : > answered)"),
                  fs::perms::owner_all);
  const std::string path = std::getenv("PATH");
  setenv("PATH", (folder.path() / ("bin:" + path)).c_str(), 1);
  execute(batch, {.kind = kSlurm});
  setenv("PATH", path.c_str(), 1);
  EXPECT_TRUE(batch.all_succeeded());
  EXPECT_THAT(batch.notices, AllOf(HasSubstr("Socket timed out"), Not(HasSubstr("resubmitted"))));
}

TEST_F(OnSlurm, CtrlCCancelsTheJobs) {
  ScriptBatch batch(folder.path(), 3, "[ $item = 0 ] || exec sleep 600; : > 0.result");
  batch.on_end = [](uint64_t /*item*/, const std::string& /*failure*/) { std::raise(SIGINT); };
  EXPECT_THROW(execute(batch, {.kind = kSlurm}), Interrupted);
  EXPECT_TRUE(eventually([] { return queue().empty(); })) << queue();
  EXPECT_TRUE(batch.has_result(0));
}

TEST_F(OnSlurm, ARerunCancelsWhatAKilledRunLeftAndNothingElse) {
  const auto leave_job = [&](const std::string& name) {
    ScriptBatch batch(folder.path() / name, 1, "true");
    batch.on_notice = [](const std::string& /*submitted*/) { std::raise(SIGKILL); };
    EXPECT_EXIT(execute(batch, {.kind = kSlurm, .sbatch_options = {"--hold", "--comment=" + name}}),
                testing::KilledBySignal(SIGKILL), "");
  };
  leave_job("ours");
  leave_job("other");
  ASSERT_THAT(words_of(queue("%k")), testing::UnorderedElementsAre("ours", "other"));

  ScriptBatch batch(folder.path() / "ours", 1, ": > 0.result");
  const ScriptBatch rival(folder.path() / "ours", 1, "true");
  batch.on_notice = [&](const std::string& /*submitted*/) {
    EXPECT_THAT([&] { execute(rival, {.kind = kSlurm}); },
                ThrowsMessage<std::runtime_error>(HasSubstr("another run")));
  };
  execute(batch, {.kind = kSlurm});
  EXPECT_TRUE(batch.all_succeeded());
  EXPECT_THAT(queue("%k"), AllOf(HasSubstr("other"), Not(HasSubstr("ours"))));
}

TEST_F(OnSlurm, RefusalsAreExplained) {
  const ScriptBatch batch(folder.path(), 1, "true");
  const auto with = [&](const std::string& option) {
    return [&batch, option] { execute(batch, {.kind = kSlurm, .sbatch_options = {option}}); };
  };
  EXPECT_THAT(with("--partition=absent"),
              ThrowsMessage<std::runtime_error>(HasSubstr("Invalid partition name")));
  EXPECT_THAT(with("long"), refuses("'long'"));
  EXPECT_THAT(with("--wait"), refuses("--wait"));

  expect_failure(2, "regress --executor slurm", "--out");
  expect_failure(2, "regress --executor pbs", "local, slurm");
  expect_failure(2, "regress --pack 2", "--executor slurm");
  expect_failure(2, "regress --executor slurm --out out --waves a.fst", "--waves");

  const std::string path = std::getenv("PATH");
  setenv("PATH", folder.path().c_str(), 1);
  EXPECT_THAT(with("--time=1"), ThrowsMessage<std::runtime_error>(HasSubstr("needs sbatch")));
  setenv("PATH", path.c_str(), 1);
}

TEST_F(OnSlurm, RegressGivesWhatItGivesHere) {
  for (const std::string cases :
       {"--only 2x2-int8/b* --seeds 2 --coverage", "--only 1x1/back_pressure --seed 7 --seeds 101",
        "--only mma-v100*/b* --seeds 2"}) {
    const Finished here = systole("regress --out here " + cases);
    const Finished there = systole("regress --out %j$x' --executor slurm --jobs 3 " + cases);
    EXPECT_EQ(there.status, 0) << there.err;
    EXPECT_EQ(there.out, here.out);
    EXPECT_EQ(read("%j$x'/result.json"), read("here/result.json"));
    EXPECT_EQ(without_times(read("%j$x'/junit.xml")), without_times(read("here/junit.xml")));
    EXPECT_FALSE(fs::exists(folder.path() / "%j$x'/.regress"));
  }
}

TEST_F(OnSlurm, ASweepGivesTheLocalResults) {
  folder.write("net.csv", "Layer,M,N,K\none,30,20,50\n");
  const std::string sweep = "sweep net.csv --vary array.rows=4..64:x2 --vary sram.kib=1,64 --out ";
  EXPECT_EQ(json_of(sweep + "it's%j$far --executor slurm --pack 3")["infeasible"], 3);
  json_of(sweep + "near");
  EXPECT_EQ(read("it's%j$far/results.csv"), read("near/results.csv"));
  EXPECT_EQ(json_of(sweep + "it's%j$far")["reused"], 7);
}

TEST_F(OnSlurm, AwkwardPathsReachTheNodesAsData) {
  const AwkwardPlaces places(SYSTOLE_PROGRAM, "rtl");
  const Finished regress =
      places.run({"regress", "--executor=slurm", "--only=r*", "--rtl", places.path("rtl")});
  EXPECT_THAT(regress.out, HasSubstr("4 passed, 0 failed")) << regress.err;
  fs::remove_all(places.path("out"));
  const Finished sweep =
      places.run({"sweep", "--executor=slurm", "--gemm=4x4x4", "--vary=clock_mhz=500,1000"});
  EXPECT_THAT(sweep.out, HasSubstr("Points: 2 ok")) << sweep.err;
}

TEST_F(OnSlurm, RegressResumesButNotWithOtherRtl) {
  EditedRtl rtl;
  fs::create_directory_symlink(rtl.folder(), folder.path() / "rtl");
  const std::string regress =
      "regress --rtl rtl --only 2x2/r* --json --set array.rows=2 --set array.cols=2 ";
  const std::string on_slurm = regress + "--executor slurm --out out ";

  // Only the first task may run; Ctrl-C comes when its result is there.
  const auto interrupt = [&] {
    const Finished finished = systole(on_slurm + "--sbatch=--hold", {"sh", "-c", R"("$@" &
        nap() { sleep 0.1; kill -0 $! || exit; }
        until job=$(squeue -h -t PD -o %F | head -1); [ -n "$job" ]; do nap; done
        scontrol release ${job}_0
        until [ -e out/.regress/*/0.result ]; do nap; done
        kill -INT $!; wait $!)",
                                                                     "sh"});
    EXPECT_EQ(finished.status, 128 + SIGINT);
    EXPECT_THAT(finished.err, HasSubstr("interrupted"));
    EXPECT_THAT(queue(), Not(HasSubstr("PENDING")));
  };
  interrupt();
  const Finished resumed = systole(on_slurm);
  EXPECT_THAT(resumed.err, HasSubstr("1 of 2 parts are done"));
  EXPECT_EQ(resumed.out, systole(regress).out);

  interrupt();
  rtl.add_output_register();
  const Finished broken = systole(on_slurm);
  EXPECT_EQ(broken.status, 1);
  EXPECT_THAT(broken.err, Not(HasSubstr("resuming")));
  EXPECT_EQ(broken.out, systole(regress).out);

  const Finished stopped = systole(on_slurm + "--fail-fast --seeds 3 --pack 2");
  EXPECT_EQ(stopped.status, 1);
  EXPECT_THAT(nlohmann::json::parse(stopped.out)["failed"].get<int>(), testing::AnyOf(1, 2));
}

}  // namespace
}  // namespace systole::test
