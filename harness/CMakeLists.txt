# The dangle command: one library a folder, in dependency order.

if(DANGLE_MANYLINUX)
  include(../cmake/manylinux/Libraries.cmake)
else()
  find_package(CLI11 REQUIRED)
  find_package(fmt REQUIRED)
  find_package(nlohmann_json REQUIRED)
  find_package(tomlplusplus REQUIRED)
  find_path(MUSTACHE_INCLUDE_DIR kainjow/mustache.hpp REQUIRED)
endif()

set(DANGLE_NATIVE "${DANGLE_SITE}/dangle/native")

# Makes the library dangle_<name> from SOURCES in the folder of that name, or in FOLDER, linked to
# USES. TESTS join harness_tests.
function(dangle_component name)
  cmake_parse_arguments(PARSE_ARGV 1 its "" "FOLDER" "SOURCES;TESTS;USES")
  if(NOT its_FOLDER)
    set(its_FOLDER ${name})
  endif()
  list(TRANSFORM its_SOURCES PREPEND "${its_FOLDER}/")
  list(TRANSFORM its_TESTS PREPEND "${its_FOLDER}/")
  add_library(dangle_${name} STATIC ${its_SOURCES})
  target_include_directories(dangle_${name} PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(dangle_${name} PUBLIC ${its_USES})
  # Most of a file's time goes into the same headers, so a folder is compiled as one. Its private
  # names must therefore differ.
  set_target_properties(dangle_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  if(DANGLE_MANYLINUX)
    target_precompile_headers(dangle_${name} REUSE_FROM fmt)
  endif()
  if(DANGLE_TESTS)
    target_sources(harness_tests PRIVATE ${its_TESTS})
    target_link_libraries(harness_tests PRIVATE dangle_${name})
  endif()
endfunction()

if(DANGLE_TESTS)
  add_executable(harness_tests)
  target_compile_options(harness_tests PRIVATE -O0)
  target_compile_definitions(harness_tests PRIVATE DANGLE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(harness_tests PRIVATE GTest::gtest_main)
  # Beside the command, so that it finds the fence and the Python package in the same way.
  set_target_properties(harness_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${DANGLE_NATIVE}")
  file(CREATE_LINK "${DANGLE_NATIVE}/harness_tests" "${CMAKE_CURRENT_BINARY_DIR}/harness_tests"
    SYMBOLIC)
  add_test(NAME harness_tests COMMAND harness_tests)
endif()

# program, ownership and profiles take only error.h from support, and do not link it: they also run
# inside the target.
dangle_component(support
  SOURCES elf.cpp files.cpp home.cpp process.cpp shortage.cpp terminal.cpp termination.cpp
    usage.cpp
  TESTS files_test.cpp process_test.cpp terminal_test.cpp
  USES fmt::fmt nlohmann_json::nlohmann_json)
dangle_component(program
  SOURCES builder.cpp catalogue.cpp minimize.cpp mutate.cpp program.cpp render.cpp scenario.cpp
    script.cpp teardown.cpp text.cpp
  TESTS program_test.cpp)
dangle_component(ownership
  SOURCES advisor.cpp observed.cpp
  USES dangle_program)
dangle_component(findings
  SOURCES cause.cpp damage.cpp fail_on.cpp failure.cpp finding.cpp finding_issue.cpp
    finding_text.cpp frames.cpp known.cpp lock.cpp markdown.cpp summary.cpp
  TESTS finding_test.cpp frames_test.cpp known_test.cpp
  USES dangle_support)
dangle_component(logs
  SOURCES log.cpp log_headline.cpp log_line.cpp
  TESTS log_test.cpp
  USES dangle_findings)
dangle_component(profiles
  SOURCES mlir/changing_effects.cpp mlir/coverage.cpp mlir/effects.cpp mlir/forest.cpp
    mlir/model.cpp mlir/oracle.cpp mlir/reading_effects.cpp mlir/world.cpp ownership.cpp
  TESTS mlir/model_test.cpp
  USES dangle_ownership)
dangle_component(worker
  SOURCES action_files.cpp binding.cpp catalogue_json.cpp detectors.cpp facts.cpp profiles.cpp
    reports.cpp run_result.cpp sanitizer.cpp script.cpp script_forks.cpp target.cpp worker.cpp
  TESTS script_test.cpp target_test.cpp
  USES dangle_logs dangle_ownership)
dangle_component(sandbox
  SOURCES isolation.cpp libraries.cpp readable.cpp sandbox.cpp variables.cpp watchdog.cpp
  TESTS isolation_test.cpp
  USES dangle_worker)
dangle_component(targets
  SOURCES fuzz_target.cpp
  USES dangle_logs)
dangle_component(diagnose
  SOURCES ancestry.cpp confirm.cpp derive.cpp explain.cpp freed.cpp known_bugs.cpp minimizer.cpp
    replay.cpp race.cpp surroundings.cpp
  TESTS ancestry_test.cpp derive_test.cpp race_test.cpp
  USES dangle_sandbox)
dangle_component(profile_causes FOLDER profiles
  SOURCES causes.cpp generic/causes.cpp mlir/causes.cpp mlir/places.cpp mlir/released_ids.cpp
    mlir/vocabulary.cpp safe_mlir/causes.cpp
  TESTS generic/causes_test.cpp
  USES dangle_diagnose)
dangle_component(search
  SOURCES all_targets.cpp baseline.cpp call_costs.cpp campaign.cpp corpus.cpp coverage.cpp
    groups.cpp hypothesis_backend.cpp job.cpp kin.cpp ledger.cpp prober.cpp probes.cpp recheck.cpp
    runner.cpp sample.cpp schedule.cpp slow_calls.cpp status_line.cpp sweeps.cpp sweeps_cycles.cpp
    sweeps_invalidate.cpp sweeps_reenter.cpp triage.cpp walks.cpp work_folder.cpp
  TESTS search_test.cpp
  USES dangle_diagnose dangle_targets)
dangle_component(record
  SOURCES keep.cpp
  USES dangle_worker)
dangle_component(report
  SOURCES html.cpp html_charts.cpp html_findings.cpp html_grid.cpp html_template.cpp
    job_summary.cpp junit.cpp merge.cpp repository.cpp results.cpp sarif.cpp table.cpp
  USES dangle_findings)
target_include_directories(dangle_report SYSTEM PRIVATE "${MUSTACHE_INCLUDE_DIR}")
dangle_component(repro
  SOURCES answer.cpp decoder.cpp input.cpp match.cpp paste.cpp reduce.cpp regression.cpp
    replay.cpp reproduce.cpp
  TESTS decoder_test.cpp match_test.cpp
  USES dangle_search)
dangle_component(stress
  SOURCES checks.cpp environment.cpp findings.cpp reduce.cpp rerun.cpp stress.cpp
  USES dangle_repro)
dangle_component(cli
  SOURCES accept.cpp doctor.cpp fuzz.cpp merge.cpp minimize.cpp prune.cpp record.cpp report.cpp
    repro.cpp serve.cpp stress.cpp target_options.cpp
  USES dangle_search dangle_record dangle_report dangle_repro dangle_stress)
set_target_properties(dangle_cli PROPERTIES UNITY_BUILD OFF)  # Each command has the same names.
# A target in fuzzers/ links its own copy of these.
set_source_files_properties(findings/frames.cpp program/program.cpp program/text.cpp
  worker/catalogue_json.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Profiles plug in from above: ownership and diagnose declare what they define.
target_link_libraries(dangle_diagnose PUBLIC dangle_profile_causes)
target_link_libraries(dangle_ownership PUBLIC dangle_profiles)
add_subdirectory(fence)
add_subdirectory(sandbox/launcher)
add_subdirectory(worker/executor)

# The driver runs libFuzzer as a library.
# Debian names the processor in the file's name, and LLVM's own layout in the folder's.
foreach(suffix "-${CMAKE_SYSTEM_PROCESSOR}" "")
  execute_process(
    COMMAND "${CMAKE_CXX_COMPILER}" "-print-file-name=libclang_rt.fuzzer_no_main${suffix}.a"
    OUTPUT_VARIABLE libfuzzer OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(EXISTS "${libfuzzer}")
    break()
  endif()
endforeach()
if(NOT EXISTS "${libfuzzer}")
  message(FATAL_ERROR "${CMAKE_CXX_COMPILER} has no libFuzzer: use clang-22 with libclang-rt-22-dev")
endif()
target_link_libraries(dangle_search PUBLIC "${libfuzzer}")

# A wheel leaves the interpreter that built it behind.
set_source_files_properties(support/home.cpp PROPERTIES
  COMPILE_DEFINITIONS DANGLE_BUILD_PYTHON="$<IF:$<BOOL:${SKBUILD}>,python3,${Python_EXECUTABLE}>")

set_source_files_properties(search/all_targets.cpp PROPERTIES
  COMPILE_DEFINITIONS DANGLE_FUZZED_PACKAGE="safe_mlir")

set_source_files_properties(report/sarif.cpp diagnose/surroundings.cpp PROPERTIES
  COMPILE_DEFINITIONS DANGLE_VERSION="${PROJECT_VERSION}")

add_executable(dangle cli/main.cpp)
target_compile_options(dangle PRIVATE -O0)
target_compile_definitions(dangle PRIVATE DANGLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(dangle PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,dangle_cli>" CLI11::CLI11)
set_target_properties(dangle PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${DANGLE_NATIVE}")
install(TARGETS dangle DESTINATION dangle/native)
add_dependencies(dangle dangle_executor_module)
add_dependencies(runnable dangle)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
file(CREATE_LINK ../python/dangle/native/dangle "${PROJECT_BINARY_DIR}/bin/dangle" SYMBOLIC)

dangle_package_files("${CMAKE_CURRENT_SOURCE_DIR}/python/dangle" dangle *.py py.typed)
dangle_package_files("${CMAKE_CURRENT_SOURCE_DIR}/profiles" dangle/profiles *.toml *.py)
dangle_package_files("${CMAKE_CURRENT_SOURCE_DIR}/report" dangle/page *.css *.js *.mustache)
dangle_package_files("${PROJECT_SOURCE_DIR}/corpus/lifetime_fuzzer" dangle/seeds *)
