// terrain: land surveys, in nanobind. A handle holds the Python object of its survey. The classes
// are final and have no __dict__, so those references form no cycle.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <cmath>
#include <string>
#include <vector>

#include "planted.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace terrain {
namespace {

struct Faults {
  bool station_after_growth = planted("station-after-growth");
  bool shades_outlive_relief = planted("shades-outlive-relief");
  bool error_outlives_survey = planted("error-outlives-survey");
  bool level_outlives_survey = planted("level-outlives-survey");
  bool find_steals_default = planted("find-steals-default");
  bool count_leaks_answer = planted("count-leaks-answer");
} const faults;

struct Mark {
  std::string label;
  double height;
};

// Marks are never removed, so an index stays valid.
struct Survey {
  std::string region;
  std::vector<Mark> marks;
};

struct SurveyRef {
  SurveyRef() = default;
  explicit SurveyRef(Survey& survey, bool keep_alive = true)
      : survey(&survey), owner(keep_alive ? nb::find(survey) : nb::object()) {}

  Survey* survey = nullptr;
  nb::object owner;
};

struct Station {
  SurveyRef of;
  size_t index;
  Mark* address = nullptr;  // A shortcut to the mark, which growth invalidates.

  Mark& mark() const { return address ? *address : of.survey->marks[index]; }
};

struct StationIterator {
  SurveyRef of;
  size_t position = 0;

  Station next() {
    if (position >= of.survey->marks.size()) throw nb::stop_iteration();
    return {of, position++};
  }
};

struct Relief {
  std::vector<unsigned char> shades;  // Never resized.
};

struct Level {
  SurveyRef target;

  void aim(Survey& survey) { target = SurveyRef(survey, !faults.level_outlives_survey); }

  double mean_height() const {
    if (!target.survey) throw nb::value_error("the level is not aimed at a survey");
    double sum = 0;
    for (const Mark& mark : target.survey->marks) sum += mark.height;
    return target.survey->marks.empty() ? 0 : sum / target.survey->marks.size();
  }
};

nb::handle tolerance_error;  // Its reference is never released.

Station station_at(Survey& survey, Py_ssize_t index) {
  const auto size = static_cast<Py_ssize_t>(survey.marks.size());
  if (index < -size || index >= size) throw nb::index_error("no such station");
  Station station{SurveyRef(survey), static_cast<size_t>(index < 0 ? index + size : index)};
  if (faults.station_after_growth) station.address = &station.mark();
  return station;
}

nb::object find(Survey& survey, const std::string& label, nb::handle otherwise) {
  for (size_t index = 0; index < survey.marks.size(); ++index) {
    if (survey.marks[index].label == label) return nb::cast(Station{SurveyRef(survey), index});
  }
  return faults.find_steals_default ? nb::steal(otherwise) : nb::borrow(otherwise);
}

size_t count(Survey& survey, const nb::callable& predicate) {
  size_t matches = 0;
  for (size_t index = 0, size = survey.marks.size(); index < size; ++index) {
    const nb::object answer = predicate(Station{SurveyRef(survey), index});
    if (faults.count_leaks_answer) answer.inc_ref();
    if (nb::bool_(answer)) ++matches;
  }
  return matches;
}

void check(Survey& survey, double tolerance) {
  for (size_t index = 0; index < survey.marks.size(); ++index) {
    if (std::abs(survey.marks[index].height) <= tolerance) continue;
    const nb::object error = tolerance_error("a station is out of tolerance");
    error.attr("station") = Station{SurveyRef(survey, !faults.error_outlives_survey), index};
    PyErr_SetObject(tolerance_error.ptr(), error.ptr());
    throw nb::python_error();
  }
}

Relief relief_of(const Survey& survey) {
  Relief relief{std::vector<unsigned char>(32)};
  for (size_t index = 0; index < survey.marks.size(); ++index) {
    const double shade = std::fmin(std::fmax(survey.marks[index].height, 0), 255);
    relief.shades[index % relief.shades.size()] = static_cast<unsigned char>(shade);
  }
  return relief;
}

int export_relief(PyObject* self, Py_buffer* view, int flags) {
  if (!nb::inst_ready(self)) {
    view->obj = nullptr;
    PyErr_SetString(PyExc_BufferError, "a relief comes from Survey.relief()");
    return -1;
  }
  auto& shades = nb::inst_ptr<Relief>(self)->shades;
  return PyBuffer_FillInfo(view, self, shades.data(), shades.size(), /*readonly=*/0, flags);
}

nb::object shades_of(Relief& relief) {
  PyObject* view = faults.shades_outlive_relief
                       ? PyMemoryView_FromMemory(reinterpret_cast<char*>(relief.shades.data()),
                                                 relief.shades.size(), PyBUF_WRITE)
                       : PyMemoryView_FromObject(nb::find(relief).ptr());
  if (!view) throw nb::python_error();
  return nb::steal(view);
}

const PyType_Slot kReliefSlots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(export_relief)}, {}};

}  // namespace

// No constructor converts an argument by running Python code, which could enter it a second time.
NB_MODULE(_native, module) {
  nb::set_leak_warnings(false);
  tolerance_error = PyErr_NewException("terrain.ToleranceError", PyExc_ValueError, nullptr);
  if (!tolerance_error) throw nb::python_error();
  module.attr("ToleranceError") = tolerance_error;

  nb::class_<Station>(module, "Station", "A measured point of a survey.", nb::is_final())
      .def_prop_ro("label", [](const Station& self) { return self.mark().label; })
      .def_prop_rw(
          "height", [](const Station& self) { return self.mark().height; },
          [](Station& self, double height) { self.mark().height = height; });

  nb::class_<StationIterator>(module, "StationIterator", nb::is_final())
      .def("__iter__", [](nb::object self) { return self; })
      .def("__next__", &StationIterator::next);

  nb::class_<Relief>(module, "Relief", "Heights as a buffer of grey shades.", nb::is_final(),
                     nb::type_slots(kReliefSlots))
      .def("shades", &shades_of, nb::sig("def shades(self) -> memoryview"));

  nb::class_<Survey>(module, "Survey", "The stations of one region.", nb::is_final())
      .def(
          "__init__", [](Survey* self, const std::string& region) { new (self) Survey{region}; },
          "region"_a)
      .def_ro("region", &Survey::region)
      .def(
          "measure",
          [](Survey& self, const std::string& label, double height) {
            self.marks.push_back({label, height});
          },
          "label"_a, "height"_a, "Adds a station.")
      .def("find", &find, "label"_a, "default"_a.none() = nb::none())
      .def("count", &count, "predicate"_a, "How many stations the predicate accepts.")
      .def("check", &check, "tolerance"_a,
           "Raises ToleranceError, with its `station`, if a height is further than this from 0.")
      .def("relief", &relief_of)
      .def("__len__", [](const Survey& self) { return self.marks.size(); })
      .def("__getitem__", &station_at, "index"_a)
      .def("__iter__", [](Survey& self) { return StationIterator{SurveyRef(self)}; });

  nb::class_<Level>(module, "Level", "An instrument that is aimed at a survey.", nb::is_final())
      .def(nb::init<>())
      .def("aim", &Level::aim, "survey"_a)
      .def("mean_height", &Level::mean_height);
}

}  // namespace terrain
